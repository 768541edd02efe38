/* The part of a kernel that lies on the input, not on its padding. Part of axlenode (MIT). */
#ifndef AXLE_TAPS_H
#define AXLE_TAPS_H

#include "axle_geometry.h"

struct axle_taps {
    int32_t first, count;
    int32_t position; /* of the input under the first; it means nothing when there are none */
};

AXLE_INLINE struct axle_taps axle_taps_inside(const struct axle_axis *axis, int32_t output)
{
    const int32_t start = axle_position(axis, output, 0), step = axis->dilation;
    const int32_t end = axle_minimum(axis->kernel, (axis->inputs - start + step - 1) / step);
    struct axle_taps taps = {0, axis->kernel, start};
    if (!axis->padding && axle_position(axis, axis->outputs - 1, axis->kernel - 1) < axis->inputs)
        return taps; /* which a compiler that knows the axis can see */
    taps.first = start < 0 ? (step - 1 - start) / step : 0;
    taps.count = axle_maximum(end - taps.first, 0);
    taps.position = start + taps.first * step;
    return taps;
}

#endif
