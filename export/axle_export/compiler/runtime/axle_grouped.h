/* A portable int8 convolution in groups, depthwise included. Part of axlenode (MIT). */
#ifndef AXLE_GROUPED_H
#define AXLE_GROUPED_H

#include "axle_taps.h"

struct axle_grouped {
    struct axle_geometry geometry;
    int32_t groups;
    const int8_t *weights;   /* [output channel][kernel row][kernel column][channel of its group] */
    const int32_t *channels; /* bias, mantissa and shift of each output channel */
};

/* One filter at one place. `input` points to the group's first channel. */
static inline int32_t axle_group_filter(const struct axle_geometry *shape, struct axle_taps rows,
                                        struct axle_taps columns, int32_t depth,
                                        const int8_t *filter, const int8_t *input, int32_t sum)
{
    const int32_t zero = shape->input_zero_point;
    const int32_t step = shape->width.dilation * (columns.count > 1 ? shape->input_channels : 0);
    for (int32_t r = 0; r < rows.count && columns.count > 0; r++) {
        const int32_t row = rows.position + r * shape->height.dilation;
        const int8_t *values =
            input + (row * shape->width.inputs + columns.position) * shape->input_channels;
        const int8_t *weights =
            filter + ((rows.first + r) * shape->width.kernel + columns.first) * depth;
        for (int32_t d = 0; d < depth; d++)
            for (int32_t k = 0; k < columns.count; k++)
                sum = axle_add(sum, (values[k * step + d] - zero) * weights[k * depth + d]);
    }
    return sum;
}

AXLE_LAYER void axle_convolve_groups(const struct axle_grouped *layer, const int8_t *input,
                                     int8_t *output)
{
    const struct axle_geometry shape = layer->geometry; /* a copy, which no store can alias */
    const int32_t depth = shape.input_channels / layer->groups;
    const int32_t filters = shape.output_channels / layer->groups;
    const int32_t filter_size = shape.height.kernel * shape.width.kernel * depth;
    for (int32_t y = 0; y < shape.height.outputs; y++) {
        const struct axle_taps rows = axle_taps_inside(&shape.height, y);
        for (int32_t x = 0; x < shape.width.outputs; x++) {
            const struct axle_taps columns = axle_taps_inside(&shape.width, x);
            const int8_t *filter = layer->weights;
            const int32_t *channel = layer->channels;
            for (int32_t first = 0; first < shape.input_channels; first += depth) {
                for (int32_t f = 0; f < filters; f++, filter += filter_size, channel += 3) {
                    const int32_t sum = axle_group_filter(&shape, rows, columns, depth, filter,
                                                          input + first, channel[0]);
                    const int32_t steps = axle_rescale(sum, channel[1], channel[2]);
                    *output++ = axle_activate(&shape, axle_add(steps, shape.output_zero_point));
                }
            }
        }
    }
}

#endif
