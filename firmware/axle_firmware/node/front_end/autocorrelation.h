/* A window's correlation with itself at every lag, exactly, by a number-theoretic transform. */
#ifndef AXLE_AUTOCORRELATION_H
#define AXLE_AUTOCORRELATION_H

#include <stdint.h>

#include "settings.h"

enum { AUTOCORRELATION_WORDS = 2 * FRONT_WINDOW }; /* so that no lag wraps around */

/* The squares of `values` must sum to under 2^26. `words` is working memory. */
void autocorrelate(const int16_t *values, int lags, int32_t *results,
                   int32_t words[AUTOCORRELATION_WORDS]);

#endif
