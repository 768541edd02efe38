/* Int8 softmax over each row. Part of axlenode (MIT). */
#ifndef AXLE_SOFTMAX_H
#define AXLE_SOFTMAX_H

#include "axle_arithmetic.h"

/* 1 / (1 + x) from Q31 to Q31: three Newton-Raphson steps in Q2.29, from 48/17 - 32/17 d. */
static inline int32_t axle_reciprocal_of_one_plus(int32_t x)
{
    const int32_t half = (x >> 1) + (INT32_C(1) << 30);
    int32_t guess = 1515870810 + axle_rescale(-1010580540, half, 0);
    for (int step = 0; step < 3; step++)
        guess += 4 * axle_rescale((INT32_C(1) << 29) - axle_rescale(guess, half, 0), guess, 0);
    return guess < (INT32_C(1) << 30) ? 2 * guess : INT32_MAX;
}

/* `powers` holds e^-gap in Q31, by a value's gap to the largest of its row. */
AXLE_LAYER void axle_softmax(const int32_t *powers, int32_t rows, int32_t channels,
                             const int8_t *input, int8_t *output)
{
    for (; rows > 0; rows--, input += channels, output += channels) {
        int32_t largest = INT8_MIN, bits = 32;
        uint32_t total = 0; /* Q12.19, and at least one */
        for (int32_t c = 0; c < channels; c++) largest = axle_maximum(largest, input[c]);
        for (int32_t c = 0; c < channels; c++)
            total += ((uint32_t)powers[largest - input[c]] + (1u << 11)) >> 12;
        for (; total >> 31 == 0; total <<= 1) bits--;
        const int32_t reciprocal = axle_reciprocal_of_one_plus((int32_t)(total & INT32_MAX));
        for (int32_t c = 0; c < channels; c++) {
            const int32_t steps = axle_rescale(powers[largest - input[c]], reciprocal, -3 - bits);
            output[c] = (int8_t)axle_saturate(steps + INT8_MIN);
        }
    }
}

#endif
