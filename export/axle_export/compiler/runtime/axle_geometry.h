/* The shape of a convolution. Tensors are [height][width][channel]. Part of axlenode (MIT). */
#ifndef AXLE_GEOMETRY_H
#define AXLE_GEOMETRY_H

#include "axle_arithmetic.h"

struct axle_axis {
    int32_t inputs, outputs, kernel, stride, dilation, padding;
};

struct axle_geometry {
    struct axle_axis height, width;
    int32_t input_channels, output_channels;
    int32_t input_zero_point, output_zero_point;
    int32_t lowest, highest; /* the activation's limits */
};

/* The input position under one tap of the kernel. It lies outside the tensor in the padding. */
static inline int32_t axle_position(const struct axle_axis *axis, int32_t output, int32_t tap)
{
    return output * axis->stride + tap * axis->dilation - axis->padding;
}

static inline int axle_inside(const struct axle_axis *axis, int32_t position)
{
    return position >= 0 && position < axis->inputs;
}

static inline int8_t axle_activate(const struct axle_geometry *shape, int32_t value)
{
    return (int8_t)axle_minimum(axle_maximum(value, shape->lowest), shape->highest);
}

#endif
