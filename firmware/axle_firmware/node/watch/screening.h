/* Which windows a model has no business judging. axle_core/screening.py is the reference. */
#ifndef AXLE_SCREENING_H
#define AXLE_SCREENING_H

#include "protocol.h"
#include "settings.h"

/* Working memory. */
struct screening {
    float real[FRONT_WINDOW], imaginary[FRONT_WINDOW];
};

/* A speed that is not known is negative. */
enum doubt_code screen(struct screening *work, const int16_t *frame, float speed_kmh);

#endif
