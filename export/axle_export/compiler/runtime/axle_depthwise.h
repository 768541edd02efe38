/* An int8 convolution with one filter for each channel. Part of axlenode (MIT).
 *
 * The rows under some outputs are copied to a window, [row][column][channel], with the padding
 * written out. A routine for the layer's shape then computes a strip of one output row from it.
 */
#ifndef AXLE_DEPTHWISE_H
#define AXLE_DEPTHWISE_H

#include "axle_window.h"

struct axle_depthwise {
    struct axle_geometry geometry;
    int32_t positions;   /* to a tile; the routine is told how many tiles */
    int32_t strip, band; /* the columns and rows of outputs that a window serves */
    int32_t pitch;       /* bytes to a row of the window */
    axle_routine *routine;
    const void *constants;
    int32_t folded_shift;
};

#if !AXLE_DSP
/* What the assembly computes, from its constants. */
static inline void axle_depthwise_tiles(const struct axle_depthwise *layer, const int8_t *window,
                                        int8_t *output, int32_t tiles)
{
    const struct axle_geometry *shape = &layer->geometry;
    const struct axle_axis *width = &shape->width;
    const int32_t channels = shape->output_channels, folded = layer->folded_shift != AXLE_UNFOLDED;
    for (int32_t x = 0; x < tiles * layer->positions; x++, window += width->stride * channels) {
        const int32_t *words = (const int32_t *)layer->constants;
        for (int32_t channel = 0; channel < channels; channel++, words += folded ? 2 : 4) {
            int32_t sum = folded ? *words++ : 0;
            for (int32_t row = 0; row < shape->height.kernel; row++, words += (width->kernel + 1) / 2)
                for (int32_t tap = 0; tap < width->kernel; tap++)
                    sum += window[row * layer->pitch + tap * width->dilation * channels + channel] *
                           (int16_t)(words[tap / 2] >> tap % 2 * 16);
            *output++ = folded ? axle_folded(shape, sum, words, layer->folded_shift)
                               : axle_requantize(shape, 2 * sum + words[0], words, 0);
        }
    }
}
#endif

/* The window under outputs from (y, x) on. That is the input itself where it can be. */
static inline const int8_t *axle_depthwise_window(const struct axle_depthwise *layer,
                                                  const int8_t *input, int32_t y, int32_t x,
                                                  int32_t count, int8_t *spare)
{
    const struct axle_geometry *shape = &layer->geometry;
    const struct axle_axis *height = &shape->height;
    const int32_t depth = shape->input_channels, width = shape->width.inputs;
    const int32_t rows = (layer->band - 1) * height->stride + height->kernel;
    const int32_t first = axle_position(&shape->width, x, 0), columns = axle_span(shape, count);
    const int32_t top = axle_position(height, y, 0), bottom = top + (rows - 1) * height->dilation;
    /* A window of whole rows still has the padding of the one before, above and at its sides. */
    const int keeps_padding = y > 0 && layer->strip == shape->width.outputs;
    const int inside = top >= 0 && first >= 0 && first + columns + (rows - 1) * shape->shear <= width;
    if (bottom >= height->inputs || !(inside || keeps_padding))
        memset(spare, shape->input_zero_point, (size_t)(rows * layer->pitch));
    else if (inside && rows == 1)
        return input + (top * width + first) * depth;
    for (int32_t i = 0, row = top; i < rows; i++, row += height->dilation) {
        const int32_t origin = first + i * shape->shear;
        const int32_t start = axle_maximum(origin, 0), stop = axle_minimum(origin + columns, width);
        if (axle_inside(height, row) && start < stop)
            axle_copy(spare + i * layer->pitch + (start - origin) * depth,
                      input + (row * width + start) * depth, (stop - start) * depth);
    }
    return spare;
}

AXLE_INLINE void axle_depthwise_run(const struct axle_depthwise *layer, const int8_t *window,
                                    int8_t *output, int32_t tiles)
{
#if !AXLE_DSP
    if (!layer->routine) axle_depthwise_tiles(layer, window, output, tiles);
    else
#endif
        layer->routine(window, layer->constants, output, tiles);
}

/* Where the tiles do not divide a row, the last overlaps the one before. */
AXLE_LAYER void axle_depthwise_convolve(const struct axle_depthwise *layer, const int8_t *input,
                                        int8_t *output, int8_t *scratch)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t width = shape->width.outputs, channels = shape->output_channels;
    for (int32_t y = 0; y < shape->height.outputs; y += layer->band) {
        const int32_t end = axle_minimum(y + layer->band, shape->height.outputs);
        for (int32_t x = 0; x < width; x += layer->strip) {
            x = axle_minimum(x, width - layer->positions);
            const int32_t count = axle_minimum(layer->strip, width - x);
            const int32_t tiles = count / layer->positions, last = count - layer->positions;
            const int8_t *window = axle_depthwise_window(layer, input, y, x, count, scratch);
            for (int32_t row = y; row < end; row++) {
                const int8_t *from = window + (row - y) * shape->height.stride * layer->pitch;
                int8_t *to = output + (row * width + x) * channels;
                axle_depthwise_run(layer, from, to, tiles);
                if (tiles * layer->positions < count)
                    axle_depthwise_run(layer, from + last * shape->width.stride * channels,
                                       to + last * channels, 1);
            }
        }
    }
}

#endif
