/* Whitening, the wheel's period, and the mean over revolutions.
 * axle_core/front_end/rhythm.py is the reference. Every signal is a window long. */
#ifndef AXLE_RHYTHM_H
#define AXLE_RHYTHM_H

#include <stdint.h>

#include "autocorrelation.h"

#if FRONT_HAS_RHYTHM

enum { RHYTHM_LAGS = FRONT_LONGEST_PERIOD + FRONT_PHASE_TAPS };

struct period {
    int32_t length; /* with FRONT_PERIOD_BITS below a sample */
    int64_t score;
};

/* Working memory. */
struct period_search {
    union {
        int32_t spectrum[AUTOCORRELATION_WORDS];
        int32_t between[RHYTHM_LAGS * FRONT_PHASES]; /* the correlation at every delay */
    };
    int32_t lagged[RHYTHM_LAGS];
};

struct averaging {
    int32_t delayed[FRONT_WINDOW];
    int8_t joining[FRONT_WINDOW + 1]; /* how many more revolutions reach a sample than the last */
};

/* What a linear predictor fails to predict of `fine`. */
void rhythm_whiten(const int16_t *fine, int32_t *residual);

/* `expected` is the shortest and the longest period that the speed allows. */
struct period rhythm_find_period(const int16_t *white, const int16_t *expected,
                                 struct period_search *work);

void rhythm_average(const int16_t *white, int32_t period, int32_t *mean, struct averaging *work);

#endif

#endif
