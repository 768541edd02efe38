/* From a window of sensor counts to the model's input. axle_core/front_end.py is the reference. */
#ifndef AXLE_FRONT_END_H
#define AXLE_FRONT_END_H

#include <stdint.h>

#include "settings.h"

#define FRONT_WINDOW (1 << FRONT_WINDOW_BITS)
#define FRONT_PLANES 2

/* Working memory. Nothing is kept from one window to the next. */
struct front_end {
    int32_t signal[FRONT_WINDOW];
    int32_t wrapped[FRONT_WINDOW + FRONT_TAPS];
};

/* Writes `input` as [FRONT_WINDOW][FRONT_PLANES]: the waveform over its RMS, and the level. */
void axle_front_end_run(struct front_end *work, const int16_t *counts, int8_t *input);

#endif
