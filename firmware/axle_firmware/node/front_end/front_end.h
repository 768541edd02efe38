/* From a frame of sensor counts to the model's input. axle_core/front_end is the reference. */
#ifndef AXLE_FRONT_END_H
#define AXLE_FRONT_END_H

#include <stdint.h>

#include "rhythm.h"

/* Working memory. Nothing is kept from one window to the next. */
struct front_end {
    int32_t signal[FRONT_WINDOW];
    union {
        int32_t wrapped[FRONT_WINDOW + FRONT_TAPS];
#if FRONT_HAS_RHYTHM
        struct period_search search;
        struct averaging averaging;
#endif
    };
#if FRONT_HAS_RHYTHM
    int16_t narrow[FRONT_WINDOW];
#endif
};

/* Writes `input` as [FRONT_WINDOW][FRONT_PLANES]. */
void axle_front_end_run(struct front_end *work, const int16_t *frame, int8_t *input);

#endif
