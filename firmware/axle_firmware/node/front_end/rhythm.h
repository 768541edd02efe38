/* Whitening, the wheel's period, and the mean over revolutions.
 * axle_core/front_end/rhythm.py is the reference. Every signal is a window long, and starts on a
 * word. */
#ifndef AXLE_RHYTHM_H
#define AXLE_RHYTHM_H

#include <stdint.h>

struct period {
    int32_t length; /* with FRONT_PERIOD_BITS below a sample */
    int64_t score;
};

/* What a linear predictor fails to predict of `fine`. */
void rhythm_whiten(const int16_t *fine, int32_t *residual);

/* `expected` is the shortest and the longest period that the speed allows. */
struct period rhythm_find_period(const int16_t *white, const int16_t *expected, int32_t *scratch);

/* `counts` is working memory. */
void rhythm_average(const int16_t *white, int32_t period, int32_t *mean, uint8_t *counts);

#endif
