/* The inputs under a convolution's kernel, with the padding written out. Part of axlenode (MIT). */
#ifndef AXLE_WINDOW_H
#define AXLE_WINDOW_H

#include <string.h>

#include "axle_geometry.h"

AXLE_INLINE void axle_copy(int8_t *to, const int8_t *from, int32_t count)
{
#if AXLE_HELIUM
    __asm__ volatile("dlstp.8 lr, %2\n1: vldrb.8 q0, [%1], #16\nvstrb.8 q0, [%0], #16\nletp lr, 1b"
                     : "+r"(to), "+r"(from) : "r"(count) : "lr", "d0", "d1", "memory");
#else
    memcpy(to, from, (size_t)count);
#endif
}

/* `columns` columns of the input, from the first one under output (y, x), as
 * [column][kernel row][channel]. That is the input itself where it can be, and else `spare`. */
AXLE_INLINE const int8_t *axle_fitted_window(const struct axle_geometry *shape, const int8_t *input,
                                             int32_t y, int32_t x, int32_t columns, int8_t *spare)
{
    const int32_t depth = shape->input_channels, rows = shape->height.kernel;
    const int32_t width = shape->width.inputs, first = axle_position(&shape->width, x, 0);
    const int32_t top = axle_position(&shape->height, y, 0);
    const int32_t bottom = axle_position(&shape->height, y, rows - 1);
    const int32_t end = first + columns + (rows - 1) * shape->shear;
    if (first >= 0 && end <= width && top >= 0 && bottom < shape->height.inputs) {
        if (rows == 1) return input + (top * width + first) * depth;
    } else {
        memset(spare, shape->input_zero_point, (size_t)(columns * rows * depth));
    }
    for (int32_t tap = 0, row = top; tap < rows; tap++, row += shape->height.dilation) {
        const int32_t origin = first + tap * shape->shear;
        const int32_t start = axle_maximum(origin, 0), stop = axle_minimum(origin + columns, width);
        const int32_t run = rows == 1 ? stop - start : 1;
        if (!axle_inside(&shape->height, row)) continue;
        for (int32_t column = start; column < stop; column += run)
            axle_copy(spare + ((column - origin) * rows + tap) * depth,
                      input + (row * width + column) * depth, run * depth);
    }
    return spare;
}

/* The same, in one copy of the code for all shapes. */
AXLE_SHARED const int8_t *axle_window(const struct axle_geometry *shape, const int8_t *input,
                                      int32_t y, int32_t x, int32_t columns, int8_t *spare)
{
    return axle_fitted_window(shape, input, y, x, columns, spare);
}

#endif
