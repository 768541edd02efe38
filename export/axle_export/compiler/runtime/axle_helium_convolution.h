/* An int8 convolution for cores with Helium. Part of axlenode (MIT).
 *
 * A routine generated for the layer's shape computes one or two positions by four channels, sixteen
 * products at a time. On any other CPU, plain C reads the same constants.
 */
#ifndef AXLE_HELIUM_CONVOLUTION_H
#define AXLE_HELIUM_CONVOLUTION_H

#include "axle_window.h"

struct axle_helium_convolution {
    struct axle_geometry geometry;
    int32_t positions, tiles_per_window;
    axle_routine *routine;
    /* For each four channels: the first one's index; their biases, mantissas and shifts; and
     * weights as [vector][channel][16]. */
    const uint32_t *stream;
    int32_t runs, vectors_per_run; /* a dilated kernel has a run for each column */
};

#if !AXLE_HELIUM
/* Every channel at one position, as the assembly computes it. */
static inline void axle_helium_position(const struct axle_helium_convolution *layer,
                                        const int8_t *window, int8_t *output)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t vectors = layer->runs * layer->vectors_per_run;
    const int32_t run_step = shape->width.dilation * shape->height.kernel * shape->input_channels;
    const int32_t *words = (const int32_t *)layer->stream;
    for (int32_t done = 0; done < shape->output_channels; done += 4, words += 13 + 16 * vectors) {
        for (int c = 0; c < 4; c++) {
            int32_t sum = words[1 + c];
            for (int32_t v = 0; v < vectors; v++) {
                const int32_t *weights = words + 13 + 16 * v + 4 * c;
                const int8_t *values = window + v / layer->vectors_per_run * run_step +
                                       v % layer->vectors_per_run * 16;
                for (int i = 0; i < 16; i++) sum += values[i] * (int8_t)(weights[i / 4] >> i % 4 * 8);
            }
            const int32_t steps = axle_rescale(sum, words[5 + c], words[9 + c]);
            output[words[0] + c] = axle_activate(shape, steps + shape->output_zero_point);
        }
    }
}
#endif

AXLE_LAYER void axle_helium_convolve(const struct axle_helium_convolution *layer,
                                     const int8_t *input, int8_t *output, int8_t *scratch)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t width = shape->width.outputs, positions = layer->positions;
    for (int32_t y = 0; y < shape->height.outputs; y++) {
        for (int32_t x = 0, tiles; x < width; x += tiles * positions) {
            x = axle_minimum(x, width - positions); /* the last tile may overlap the one before */
            tiles = axle_minimum(layer->tiles_per_window, (width - x) / positions);
            const int32_t columns = axle_span(shape, tiles * positions);
            const int8_t *window = axle_window(shape, input, y, x, columns, scratch);
            int8_t *to = output + (y * width + x) * shape->output_channels;
#if AXLE_HELIUM
            layer->routine(window, layer->stream, to, tiles);
#else
            const int32_t step = shape->width.stride * shape->height.kernel * shape->input_channels;
            for (int32_t i = 0; i < tiles * positions; i++)
                axle_helium_position(layer, window + i * step, to + i * shape->output_channels);
#endif
        }
    }
}

#endif
