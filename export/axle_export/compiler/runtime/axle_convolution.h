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

/* One filter at one place. The padding is real zero, so it is skipped. */
static inline int32_t axle_filter(const struct axle_geometry *shape, const int8_t *filter,
                                  const int8_t *input, int32_t y, int32_t x)
{
    const int32_t depth = shape->input_channels;
    int32_t sum = 0;
    for (int32_t tap_y = 0; tap_y < shape->height.kernel; tap_y++) {
        const int32_t row = axle_position(&shape->height, y, tap_y);
        for (int32_t tap_x = 0; tap_x < shape->width.kernel; tap_x++, filter += depth) {
            const int32_t column = axle_position(&shape->width, x, tap_x);
            if (!axle_inside(&shape->height, row) || !axle_inside(&shape->width, column)) continue;
            const int8_t *pixel = input + (row * shape->width.inputs + column) * depth;
            for (int32_t i = 0; i < depth; i++)
                sum = axle_add(sum, (pixel[i] - shape->input_zero_point) * filter[i]);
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
            for (int32_t c = 0; c < shape->output_channels; c++) {
                const int32_t *channel = layer->channels + 3 * c;
                int32_t value = axle_filter(shape, layer->weights + c * filter_size, input, y, x);
                value = axle_rescale(axle_add(value, channel[0]), channel[1], channel[2]);
                value = axle_add(value, shape->output_zero_point);
                *output++ = axle_activate(shape, value);
            }
        }
    }
}

#endif
