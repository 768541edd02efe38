/* A portable int8 convolution, for any shape and any scales. Part of axlenode (MIT). */
#ifndef AXLE_CONVOLUTION_H
#define AXLE_CONVOLUTION_H

#include "axle_window.h"

enum { AXLE_FILTERS_AT_ONCE = 4 };

struct axle_convolution {
    struct axle_geometry geometry;
    const int8_t *weights;   /* [output channel][kernel column][kernel row][input channel] */
    const int32_t *channels; /* of each: bias less the zero point's share, mantissa and shift */
};

/* Adds `count` products to each of `filters` sums, whose weights lie `size` apart. */
AXLE_INLINE void axle_dots(const int8_t *values, const int8_t *weights, int32_t count, int32_t size,
                           int filters, int32_t *sums)
{
    for (int32_t i = 0; i < count; i++) {
        AXLE_UNROLL(4)
        for (int f = 0; f < filters; f++)
            sums[f] = axle_add(sums[f], values[i] * weights[f * size + i]);
    }
}

/* `filters` output channels at one position, from channel `first` on. */
AXLE_INLINE void axle_filter(const struct axle_convolution *layer, const int8_t *window,
                             int32_t first, int filters, int8_t *output)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t pitch = shape->height.kernel * shape->input_channels;
    const int32_t size = shape->width.kernel * pitch;
    const int32_t run = shape->width.dilation == 1 ? size : pitch;
    const int32_t *channel = layer->channels + 3 * first;
    int32_t sums[AXLE_FILTERS_AT_ONCE] = {0};
    for (int32_t done = 0; done < size; done += run)
        axle_dots(window + done * shape->width.dilation, layer->weights + first * size + done, run,
                  size, filters, sums);
    AXLE_UNROLL(4)
    for (int f = 0; f < filters; f++, channel += 3) {
        const int32_t steps = axle_rescale(axle_add(sums[f], channel[0]), channel[1], channel[2]);
        output[first + f] = axle_activate(shape, axle_add(steps, shape->output_zero_point));
    }
}

AXLE_LAYER void axle_convolve(const struct axle_convolution *layer, const int8_t *input,
                              int8_t *output, int8_t *scratch)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t channels = shape->output_channels;
    const int32_t grouped = channels - channels % AXLE_FILTERS_AT_ONCE;
    for (int32_t y = 0; y < shape->height.outputs; y++) {
        for (int32_t x = 0; x < shape->width.outputs; x++, output += channels) {
            const int8_t *window = axle_window(shape, input, y, x, axle_span(shape, 1), scratch);
            for (int32_t c = 0; c < grouped; c += AXLE_FILTERS_AT_ONCE)
                axle_filter(layer, window, c, AXLE_FILTERS_AT_ONCE, output);
            for (int32_t c = grouped; c < channels; c++) axle_filter(layer, window, c, 1, output);
        }
    }
}

#endif
