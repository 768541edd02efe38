/* Int8 max and average pooling. Part of axlenode (MIT). */
#ifndef AXLE_POOL_H
#define AXLE_POOL_H

#include "axle_taps.h"

struct axle_pooling {
    struct axle_geometry geometry;
    int32_t averages; /* or else it takes the largest */
};

/* One window of the channel that `input` points to. */
AXLE_INLINE int32_t axle_pool_window(const struct axle_pooling *layer, struct axle_taps rows,
                                       struct axle_taps columns, const int8_t *input)
{
    const int32_t step = layer->geometry.input_channels, count = rows.count * columns.count;
    if (count == 0) return INT8_MIN;
    int32_t sum = 0, largest = INT8_MIN;
    AXLE_UNROLL(3)
    for (int32_t row = 0; row < rows.count; row++) {
        const int8_t *values =
            input + ((rows.position + row) * layer->geometry.width.inputs + columns.position) * step;
        AXLE_UNROLL(8)
        for (int32_t k = 0; k < columns.count; k++) {
            sum += values[k * step];
            largest = axle_maximum(largest, values[k * step]);
        }
    }
    return layer->averages ? (sum + (sum > 0 ? count : -count) / 2) / count : largest;
}

/* For the compiler to fit to a layer's shape. */
AXLE_INLINE void axle_pool(const struct axle_pooling *layer, const int8_t *input, int8_t *output)
{
    const struct axle_geometry *shape = &layer->geometry;
    for (int32_t y = 0; y < shape->height.outputs; y++) {
        const struct axle_taps rows = axle_taps_inside(&shape->height, y);
        for (int32_t x = 0; x < shape->width.outputs; x++) {
            const struct axle_taps columns = axle_taps_inside(&shape->width, x);
            for (int32_t c = 0; c < shape->input_channels; c++)
                *output++ = axle_limit(shape, axle_pool_window(layer, rows, columns, input + c));
        }
    }
}

#endif
