/* An int8 convolution with up to half as many multiplications. Part of axlenode (MIT).
 *
 * Winograd's method: six inputs give 7 - taps outputs, by six products at the points 0, 1, -1, 2,
 * -2 and infinity. The weights are stored transformed, and scaled so that the result is exactly six
 * times the sum. A stride becomes more channels, and so do the parts of a long kernel.
 */
#ifndef AXLE_WINOGRAD_H
#define AXLE_WINOGRAD_H

#include "axle_pairs.h"
#include "axle_window.h"

enum { AXLE_POINTS = 6, AXLE_BLOCK = 24 /* output channels whose products are held at a time */ };

struct axle_winograd {
    struct axle_geometry geometry;
    int32_t taps, parts; /* the kernel is `parts` times `taps` strides long */
    int32_t tiles;       /* side by side in a strip; the routine takes 6 / tiles channels at a time */
    int32_t clamps_negatives, folded_shift;
    axle_routine *routine;
    const int16_t *weights;  /* [group of channels][point][pair of inputs][channel][2] */
    const int32_t *channels; /* each one's words for axle_requantize(), or a start and two */
};

/* The values in one stride of the window, and the pairs that all parts of the kernel make of them. */
AXLE_INLINE int32_t axle_winograd_step(const struct axle_winograd *layer)
{
    const struct axle_geometry *shape = &layer->geometry;
    return shape->width.stride * shape->height.kernel * shape->input_channels;
}

AXLE_INLINE int32_t axle_winograd_pairs(const struct axle_winograd *layer)
{
    return layer->parts * ((axle_winograd_step(layer) + 1) / 2);
}

/* One tile of one pair. `x` are the six inputs, and the results go `apart` from each other. */
AXLE_INLINE void axle_winograd_tile(const axle_pair *x, int16_t *to, int32_t apart)
{
    const axle_pair even = axle_pair_difference(x[4], x[2]);
    const axle_pair odd = axle_pair_twice(axle_pair_difference(x[3], x[1]));
    const axle_pair first = axle_pair_twice(axle_pair_difference(x[0], x[2]));
    axle_pair_store(to, axle_pair_sum(even, axle_pair_twice(first)));
    axle_pair_store(to + 3 * apart, axle_pair_sum(even, odd));
    axle_pair_store(to + 4 * apart, axle_pair_difference(even, odd));
    axle_pair_store(to + 5 * apart,
                    axle_pair_difference(axle_pair_difference(x[5], x[3]), axle_pair_twice(odd)));
    const axle_pair near_even = axle_pair_difference(x[4], axle_pair_twice(axle_pair_twice(x[2])));
    const axle_pair near_odd = axle_pair_difference(x[3], axle_pair_twice(axle_pair_twice(x[1])));
    axle_pair_store(to + apart, axle_pair_sum(near_even, near_odd));
    axle_pair_store(to + 2 * apart, axle_pair_difference(near_even, near_odd));
}

/* Fills the panel, which is [point][pair of inputs][tile][2]. Where a step is whole quads, their
 * values come in the order 0, 2, 1, 3. The weights are stored so too. */
AXLE_INLINE void axle_winograd_inputs(const struct axle_winograd *layer, const int8_t *input,
                                      int32_t y, int32_t first, int8_t *spare, int16_t *panel)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t strides = layer->tiles * (AXLE_POINTS + 1 - layer->taps) + layer->parts * layer->taps - 1;
    const int32_t columns = strides * shape->width.stride;
    /* A kernel of one row is copied only at the padding, which is not worth code of its own. */
    const int8_t *window = shape->height.kernel > 1
                               ? axle_fitted_window(shape, input, y, first, columns, spare)
                               : axle_window(shape, input, y, first, columns, spare);
    const int32_t step = axle_winograd_step(layer), outputs = AXLE_POINTS + 1 - layer->taps;
    const int32_t apart = 2 * layer->tiles * axle_winograd_pairs(layer), pairs = step % 4 ? 1 : 2;
    for (int32_t part = 0; part < layer->parts; part++, window += layer->taps * step) {
        for (const int8_t *from = window; from < window + step; from += 2 * pairs) {
            AXLE_UNROLL(6)
            for (int32_t i = 0; i < pairs * layer->tiles; i++, panel += 2) {
                axle_pair x[AXLE_POINTS];
                AXLE_FORGET(from);
                AXLE_UNROLL(6)
                for (int point = 0; point < AXLE_POINTS; point++) {
                    const int8_t *at = from + (i % layer->tiles * outputs + point) * step;
                    x[point] = step % 4 ? axle_pair_of(at[0], at[1])
                                        : axle_pair_in_quad(at, i / layer->tiles);
                }
                axle_winograd_tile(x, panel, apart);
            }
        }
    }
}

/* Fills `sums`, which is [channel][tile][point], for `groups` groups of channels. */
AXLE_INLINE void axle_winograd_products(const struct axle_winograd *layer, const int16_t *panel,
                                        const int16_t *weights, int32_t *sums, int32_t groups)
{
#if AXLE_DSP
    layer->routine(panel, weights, sums, groups);
#else
    const int32_t pairs = axle_winograd_pairs(layer), tiles = layer->tiles, width = 6 / tiles;
    for (int32_t i = 0; i < groups * 6 * AXLE_POINTS; i++) {
        const int32_t point = i % AXLE_POINTS, tile = i / AXLE_POINTS % tiles;
        const int32_t channel = i / AXLE_POINTS / tiles;
        const int16_t *x = panel + 2 * (point * pairs * tiles + tile);
        const int16_t *w = weights + 2 * ((channel / width * AXLE_POINTS + point) * pairs * width +
                                          channel % width);
        sums[i] = 0;
        for (int32_t pair = 0; pair < pairs; pair++, x += 2 * tiles, w += 2 * width)
            sums[i] += x[0] * w[0] + x[1] * w[1];
    }
#endif
}

AXLE_INLINE void axle_winograd_outputs(const struct axle_winograd *layer, const int32_t *m,
                                       const int32_t *channel, int32_t count, int8_t *output)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t outputs = AXLE_POINTS + 1 - layer->taps;
    const int folded = layer->folded_shift != AXLE_UNFOLDED;
    const uint32_t third = 0xAAAAAAAB; /* 3 times this is 1, modulo 2^32 */
    for (const int8_t *end = output + count; output != end; output++, channel += 4 - folded) {
        const int32_t words[] = {channel[0], channel[1], channel[2], channel[3 - folded]};
        AXLE_UNROLL(3)
        for (int32_t tile = 0; tile < layer->tiles; tile++, m += AXLE_POINTS) {
            const int32_t common = m[1] + (folded ? words[0] : 0); /* to every output */
            const int32_t even = common + m[2], odd = common - m[2];
            const int32_t far_even = m[3] + m[4], far_odd = m[3] - m[4], last = m[5];
            const int32_t sixfold[] = {even + ((m[0] + far_even) >> 2), odd + (far_odd >> 1),
                                       even + far_even, odd + 2 * far_odd, even + 4 * far_even};
            AXLE_UNROLL(5)
            for (int32_t i = 0; i < outputs; i++) {
                const int32_t sum = sixfold[i] + (i == outputs - 1 ? last : 0);
                const int32_t doubled = (int32_t)((uint32_t)sum * third + (uint32_t)words[0]);
                output[(tile * outputs + i) * shape->output_channels] =
                    folded ? axle_folded(shape, sum, words + 1, layer->folded_shift)
                           : axle_requantize(shape, doubled, words, layer->clamps_negatives);
            }
        }
    }
}

typedef void axle_winograd_first(const int8_t *input, int32_t y, int32_t x, int8_t *spare,
                                 int16_t *panel);
typedef void axle_winograd_last(const int32_t *sums, const int32_t *channels, int32_t count,
                                int8_t *output);

/* `first` and `last` are the two transforms, compiled for this layer's shape. */
AXLE_LAYER void axle_winograd_convolve(const struct axle_winograd *layer, axle_winograd_first *first,
                                       axle_winograd_last *last, const int8_t *input,
                                       int8_t *output, void *scratch)
{
    const struct axle_geometry *shape = &layer->geometry;
    const int32_t width = shape->width.outputs, channels = shape->output_channels;
    const int32_t strip = layer->tiles * (AXLE_POINTS + 1 - layer->taps);
    const int32_t values = 2 * AXLE_POINTS * axle_winograd_pairs(layer);
    const int32_t words = layer->folded_shift == AXLE_UNFOLDED ? 4 : 3;
    int16_t *const panel = (int16_t *)scratch;
    void *const rest = panel + values * layer->tiles; /* first the window, and then the sums */
    for (int32_t y = 0; y < shape->height.outputs; y++) {
        for (int32_t x = 0; x < width; x += strip) {
            x = axle_minimum(x, width - strip); /* the last strip may overlap the one before */
            first(input, y, x, (int8_t *)rest, panel);
            for (int32_t done = 0; done < channels; done += AXLE_BLOCK) {
                const int32_t count = axle_minimum(AXLE_BLOCK, channels - done);
                axle_winograd_products(layer, panel, layer->weights + done * values,
                                       (int32_t *)rest, (count * layer->tiles + 5) / 6);
                last((int32_t *)rest, layer->channels + words * done, count,
                     output + (y * width + x) * channels + done);
            }
        }
    }
}

#endif
