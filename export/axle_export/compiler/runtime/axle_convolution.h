/* A portable int8 convolution, for any shape and any scales. Part of axlenode (MIT). */
#ifndef AXLE_CONVOLUTION_H
#define AXLE_CONVOLUTION_H

#include "axle_arithmetic.h"
#include "axle_geometry.h"

struct axle_convolution {
    struct axle_geometry geometry;
    const int8_t *weights;   /* [output channel][kernel row][kernel column][input channel] */
    const int32_t *channels; /* bias, mantissa and shift of each output channel */
};

static inline int32_t axle_dot(const int8_t *values, const int8_t *weights, int32_t count,
                               int32_t zero_point, int32_t sum)
{
    for (; count >= 8; count -= 8, values += 8, weights += 8) {
        AXLE_UNROLL(8)
        for (int i = 0; i < 8; i++) sum = axle_add(sum, (values[i] - zero_point) * weights[i]);
    }
    while (count--) sum = axle_add(sum, (*values++ - zero_point) * *weights++);
    return sum;
}

/* One filter at one place. The padding is real zero, so it is skipped. */
static inline int32_t axle_filter(const struct axle_geometry *shape, const int8_t *filter,
                                  const int8_t *input, int32_t y, int32_t x, int32_t sum)
{
    const struct axle_axis *width = &shape->width;
    const int32_t depth = shape->input_channels;
    for (int32_t tap_y = 0; tap_y < shape->height.kernel; tap_y++) {
        const int32_t row = axle_position(&shape->height, y, tap_y);
        for (int32_t tap = 0, taps; tap < width->kernel; tap += taps, filter += taps * depth) {
            const int32_t column = axle_position(width, x, tap);
            taps = 1;
            if (!axle_inside(&shape->height, row) || !axle_inside(width, column)) continue;
            /* Without dilation the taps read one run of values. */
            if (width->dilation == 1)
                taps = axle_minimum(width->kernel - tap, width->inputs - column);
            const int8_t *values = input + (row * width->inputs + column) * depth;
            sum = axle_dot(values, filter, taps * depth, shape->input_zero_point, sum);
        }
    }
    return sum;
}

AXLE_LAYER void axle_convolve(const struct axle_convolution *layer, const int8_t *input,
                              int8_t *output)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t filter_size = shape->height.kernel * shape->width.kernel * shape->input_channels;
    for (int32_t y = 0; y < shape->height.outputs; y++) {
        for (int32_t x = 0; x < shape->width.outputs; x++) {
            const int8_t *filter = layer->weights;
            for (int32_t c = 0; c < shape->output_channels; c++, filter += filter_size) {
                const int32_t *channel = layer->channels + 3 * c;
                const int32_t sum = axle_filter(shape, filter, input, y, x, channel[0]);
                const int32_t steps = axle_rescale(sum, channel[1], channel[2]);
                *output++ = axle_activate(shape, axle_add(steps, shape->output_zero_point));
            }
        }
    }
}

#endif
