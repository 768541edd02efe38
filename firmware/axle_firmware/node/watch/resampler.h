/* From a sensor's rate down to the model's, by a polyphase filter. */
#ifndef AXLE_RESAMPLER_H
#define AXLE_RESAMPLER_H

#include <stdbool.h>
#include <stdint.h>

#include "settings.h"

/* Times are in a sensor sample over this. */
#define RESAMPLER_UNIT (WATCH_PHASES * 4096)

/* Zero is a fresh one. */
struct resampler {
    int16_t recent[2 * WATCH_TAPS]; /* twice over, so that the latest are always side by side */
    int place;
    int32_t due; /* from the last sample to the next output */
};

/* Returns whether it set `output`. Outputs are `step` apart, which is at least a sample. */
bool resample(struct resampler *state, int16_t sample, int32_t step, int16_t *output);

#endif
