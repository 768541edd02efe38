/* From wide integers to int8. axle_core/front_end/scaling.py is the reference. */
#ifndef AXLE_SCALING_H
#define AXLE_SCALING_H

#include <stdint.h>
#include <stdlib.h>

#include "settings.h"

static inline int32_t clamp(int64_t value, int32_t limit)
{
    return value > limit ? limit : value < -limit ? -limit : (int32_t)value;
}

/* Of a window, and at least 1. */
static inline int32_t root_mean_square(const int32_t *values)
{
    int64_t squares = 0;
    for (int i = 0; i < FRONT_WINDOW; i++) squares += (int64_t)values[i] * values[i];
    int32_t root = 0;
    for (int32_t bit = 1 << 30; bit; bit /= 2)
        if ((int64_t)(root + bit) * (root + bit) <= squares / FRONT_WINDOW) root += bit;
    return root ? root : 1;
}

/* `value` with `steps` to the RMS, rounded away from zero. */
static inline int32_t normalise(int32_t value, int32_t rms, int32_t steps, int32_t limit)
{
    const int32_t size = (int32_t)(((uint32_t)abs(value) * steps + rms / 2) / rms);
    return clamp(value < 0 ? -size : size, limit);
}

/* log2 of a positive number in FRONT_STEPS_PER_OCTAVE, linear within each octave. */
static inline int32_t octaves(int64_t value)
{
    int octave = 0;
    while (value >> (octave + 1)) octave++;
    return (octave - 1) * FRONT_STEPS_PER_OCTAVE +
           (int32_t)(value * FRONT_STEPS_PER_OCTAVE >> octave);
}

#endif
