/* Unbroken windows from the sensors. An interrupt fills rings, and the main loop empties them. */
#ifndef AXLE_SAMPLER_H
#define AXLE_SAMPLER_H

#include <stdbool.h>

#include "protocol.h"

void sampler_beat(void);

/* Returns whether a window has ended, and if so sets `state`. Unless that is SENSOR_SOUND, the
 * window is lost. `frame` holds each channel's samples in turn. */
bool sampler_take(int16_t *frame, enum sensor_code *state);

uint32_t sampler_clipped_samples(void);

#endif
