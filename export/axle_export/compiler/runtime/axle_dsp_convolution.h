/* An int8 convolution for cores with the DSP extension. Part of axlenode (MIT).
 *
 * A stretch of the input is widened to int16 in a small panel, [column][kernel row][channel], with
 * the padding written out. A routine generated for the layer's shape then computes tiles of a few
 * positions by a few channels from it. On any other CPU, plain C reads the same constants.
 */
#ifndef AXLE_DSP_CONVOLUTION_H
#define AXLE_DSP_CONVOLUTION_H

#include "axle_geometry.h"
#include "axle_pairs.h"

struct axle_tile {
    int32_t positions;
    axle_routine *routine;
};

/* What the routines have built in, for the plain C. Distances are in pairs of panel values. */
struct axle_tile_steps {
    int32_t blended; /* a weight halfword is 256 * odd + even, not just the two bytes */
    int32_t width;   /* channels to a pass */
    int32_t folded_shifts[2]; /* of the even and the odd channels */
    int32_t depth, tap_count;
    const uint16_t *taps;
};

struct axle_dsp_convolution {
    struct axle_geometry geometry;
    int32_t pitch; /* values to a column of the panel */
    int32_t tiles_per_panel;
    struct axle_tile tile, last_tile; /* the last ends the row, and may overlap the one before */
    const uint32_t *stream; /* for each pass: any starts, weights, an index, words to rescale */
    struct axle_tile_steps steps;
    void (*widen)(const int8_t *from, int16_t *to, int32_t columns);
};

/* `count` is a constant. Quads come out in the order 0, 2, 1, 3, and the weights are stored so too. */
AXLE_INLINE void axle_widen(int16_t *to, const int8_t *from, int32_t count, int by_quads)
{
    AXLE_UNROLL(4)
    for (int32_t i = 0; i + 4 <= count; i += 4) {
        const int8_t *at = from + i;
        const axle_pair first = by_quads ? axle_pair_in_quad(at, 0) : axle_pair_of(at[0], at[1]);
        const axle_pair second = by_quads ? axle_pair_in_quad(at, 1) : axle_pair_of(at[2], at[3]);
        axle_pair_store(to + i, first);
        axle_pair_store(to + i + 2, second);
    }
    AXLE_UNROLL(3)
    for (int32_t i = count - count % 4; i < count; i++) to[i] = from[i];
}

/* A layer's `widen`, for the compiler to fit to its shape. */
AXLE_INLINE void axle_widen_columns(const struct axle_dsp_convolution *layer, const int8_t *from,
                                    int16_t *to, int32_t columns)
{
    const struct axle_axis *width = &layer->geometry.width;
    const int32_t depth = layer->geometry.input_channels, pitch = layer->pitch;
    const int32_t step = width->kernel == 1 && !width->padding ? width->stride : 1;
    const int32_t many = pitch == depth && step == 1 ? 32 / depth : 0;
    for (; many > 1 && columns >= many; columns -= many, from += many * depth, to += many * depth)
        axle_widen(to, from, many * depth, depth % 4 == 0);
    for (int32_t column = 0; column < columns; column += step)
        axle_widen(to + column * pitch, from + column * depth, depth, depth % 4 == 0);
}

/* Widens the input's columns from `first` up to `end`, under output row `y`. */
static inline void axle_fill_panel(const struct axle_dsp_convolution *layer, const int8_t *input,
                                   int32_t y, int32_t first, int32_t end, int16_t *panel)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t depth = shape->input_channels;
    for (int32_t tap = 0; tap < shape->height.kernel; tap++, first += shape->shear, end += shape->shear) {
        const int32_t row = axle_position(&shape->height, y, tap);
        int16_t *to = panel + tap * depth;
        for (int32_t column = first, run; column < end; column += run, to += run * layer->pitch) {
            run = 1;
            if (axle_inside(&shape->height, row) && axle_inside(&shape->width, column)) {
                run = axle_minimum(end, shape->width.inputs) - column;
                layer->widen(input + (row * shape->width.inputs + column) * depth, to, run);
            } else {
                const int32_t zero = shape->input_zero_point;
                AXLE_UNROLL(4)
                for (int32_t i = 1; i < depth; i += 2) axle_pair_store(to + i - 1, axle_pair_of(zero, zero));
                to[depth - 1] = (int16_t)zero;
            }
        }
    }
}

#if !AXLE_DSP
/* Every channel at one position, as the assembly computes it. */
static inline void axle_dsp_position(const struct axle_dsp_convolution *layer,
                                     const int16_t *window, int8_t *output)
{
    const struct axle_geometry *shape = &layer->geometry;
    const struct axle_tile_steps *steps = &layer->steps;
    const uint32_t *stream = layer->stream;
    const int32_t width = steps->width, folded = steps->folded_shifts[0] != AXLE_UNFOLDED;
    const int32_t last = axle_maximum(shape->output_channels - width, 0);
    for (int32_t done = 0; done < shape->output_channels; done += width) {
        const int32_t *starts = (const int32_t *)stream;
        int32_t sums[8] = {0};
        stream += folded * width;
        for (int32_t pair = 0; pair < steps->depth; pair++) {
            for (int32_t tap = 0; tap < steps->tap_count; tap++) {
                const int16_t *values = window + 2 * (steps->taps[tap] + pair);
                for (int32_t *sum = sums; sum < sums + width; sum += 2, stream++) {
                    for (int lane = 0; lane < 2; lane++) {
                        const int32_t both = (int16_t)(*stream >> 16 * lane), even = (int8_t)both;
                        sum[0] += values[lane] * even;
                        sum[1] += values[lane] * ((both - (steps->blended ? even : 0)) >> 8);
                    }
                }
            }
        }
        int8_t *channel = output + last + (int32_t)*stream++;
        for (int i = 0; i < width; i++, stream += folded ? 2 : 4) {
            const int32_t *words = (const int32_t *)stream;
            int8_t *to = channel + axle_minimum(i, shape->output_channels - 1);
            if (!folded) {
                *to = axle_requantize(shape, 2 * sums[i] + words[0], words, 0);
                continue;
            }
            const int32_t start = starts[i];
            const int32_t sum = i % 2 && steps->blended ? 256 * sums[i] + axle_add(start, -starts[i - 1])
                                                        : sums[i] + start;
            *to = axle_folded(shape, sum, words, steps->folded_shifts[i % 2]);
        }
    }
}
#endif

/* `tiles` tiles side by side, from a place in the panel. */
AXLE_INLINE void axle_dsp_tiles(const struct axle_dsp_convolution *layer,
                                const struct axle_tile *tile, int32_t tiles, const int16_t *window,
                                int8_t *output)
{
#if AXLE_DSP
    tile->routine(window, layer->stream, output, tiles);
#else
    const struct axle_geometry *shape = &layer->geometry;
    for (int32_t i = 0; i < tiles * tile->positions; i++, output += shape->output_channels)
        axle_dsp_position(layer, window + i * shape->width.stride * layer->pitch, output);
#endif
}

/* The last panel of a row also holds the positions that are left over. */
AXLE_LAYER void axle_dsp_convolve(const struct axle_dsp_convolution *layer, const int8_t *input,
                                  int8_t *output, void *scratch)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t width = shape->width.outputs, positions = layer->tile.positions;
    int16_t *const panel = (int16_t *)scratch;
    for (int32_t y = 0; y < shape->height.outputs; y++) {
        for (int32_t x = 0, count; x < width; x += count, output += count * shape->output_channels) {
            const int32_t tiles = axle_minimum(layer->tiles_per_panel, (width - x) / positions);
            count = width - x < (tiles + 1) * positions ? width - x : tiles * positions;
            const int32_t first = axle_position(&shape->width, x, 0);
            axle_fill_panel(layer, input, y, first, first + axle_span(shape, count), panel);
            axle_dsp_tiles(layer, &layer->tile, tiles, panel, output);
            if (count == tiles * positions) continue;
            const int32_t last = count - layer->last_tile.positions;
            axle_dsp_tiles(layer, &layer->last_tile, 1, panel + last * shape->width.stride * layer->pitch,
                           output + last * shape->output_channels);
        }
    }
}

#endif
