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
    int32_t shear; /* each kernel row reads this many columns further on: a 1-D dilation */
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

/* The input's columns under `positions` outputs side by side. */
static inline int32_t axle_span(const struct axle_geometry *shape, int32_t positions)
{
    const struct axle_axis *width = &shape->width;
    return axle_position(width, positions - 1, width->kernel - 1) + width->padding + 1;
}

static inline int8_t axle_activate(const struct axle_geometry *shape, int32_t value)
{
    return (int8_t)axle_minimum(axle_maximum(value, shape->lowest), shape->highest);
}

/* The upper word of a product, rounded, and an offset. */
AXLE_INLINE int32_t axle_upper_product(int32_t a, int32_t b, int32_t offset)
{
#if AXLE_DSP
    __asm__("smmlar %0, %1, %2, %3" : "=r"(a) : "r"(a), "r"(b), "r"(offset));
    return a;
#else
    return (int32_t)(((int64_t)a * b + (INT64_C(1) << 31)) >> 32) + offset;
#endif
}

/* As axle_activate(), and quicker where the shape is a constant. */
AXLE_INLINE int8_t axle_limit(const struct axle_geometry *shape, int32_t value)
{
    value = axle_saturate(value);
    if (shape->lowest > INT8_MIN) value = axle_maximum(value, shape->lowest);
    return (int8_t)(shape->highest < INT8_MAX ? axle_minimum(value, shape->highest) : value);
}

/* From twice a sum with its bias. `words` are twice that bias, the mantissa, the rounding with the
 * zero point, and the right shift. Where negative sums all end at the lower limit, their rounding
 * does not matter. */
AXLE_INLINE int8_t axle_requantize(const struct axle_geometry *shape, int32_t doubled,
                                   const int32_t *words, int clamps_negatives)
{
    const int32_t value = axle_upper_product(doubled, words[1], words[2]);
    return axle_limit(shape, (value + (clamps_negatives ? 0 : doubled >> 31)) >> words[3]);
}

/* The same before a ReLU, with the bias and both roundings folded into the sum's start and two
 * words. These give the same byte for every sum that can occur. */
enum { AXLE_UNFOLDED = -1 };

AXLE_INLINE int8_t axle_folded(const struct axle_geometry *shape, int32_t sum, const int32_t *words,
                               int32_t shift)
{
    return axle_limit(shape, axle_upper_product(sum, words[0], words[1]) >> shift);
}

#endif
