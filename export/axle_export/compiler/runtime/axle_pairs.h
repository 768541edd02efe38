/* Two int16 in a word, as the DSP extension takes them. Part of axlenode (MIT). */
#ifndef AXLE_PAIRS_H
#define AXLE_PAIRS_H

#include <string.h>

#include "axle_arithmetic.h"

#if AXLE_DSP

typedef uint32_t axle_pair;

#define AXLE_PAIR_FUNCTION(name, instruction)                                                      \
    AXLE_INLINE axle_pair name(uint32_t a, uint32_t b)                                             \
    {                                                                                              \
        __asm__(instruction : "=r"(a) : "r"(a), "r"(b));                                           \
        return a;                                                                                  \
    }

AXLE_PAIR_FUNCTION(axle_pair_of, "pkhbt %0, %1, %2, lsl #16")
AXLE_PAIR_FUNCTION(axle_pair_sum, "sadd16 %0, %1, %2")
AXLE_PAIR_FUNCTION(axle_pair_difference, "ssub16 %0, %1, %2")

/* Of four bytes: 0 and 2, or with `odd` 1 and 3. */
AXLE_INLINE axle_pair axle_pair_in_quad(const int8_t *quad, int odd)
{
    uint32_t bytes;
    memcpy(&bytes, quad, sizeof bytes);
    if (odd) __asm__("sxtb16 %0, %1, ror #8" : "=r"(bytes) : "r"(bytes));
    else __asm__("sxtb16 %0, %1" : "=r"(bytes) : "r"(bytes));
    return bytes;
}

#else

typedef struct {
    int16_t first, second;
} axle_pair;

AXLE_INLINE axle_pair axle_pair_of(int32_t first, int32_t second)
{
    const axle_pair pair = {(int16_t)first, (int16_t)second};
    return pair;
}

AXLE_INLINE axle_pair axle_pair_sum(axle_pair a, axle_pair b)
{
    return axle_pair_of(a.first + b.first, a.second + b.second);
}

AXLE_INLINE axle_pair axle_pair_difference(axle_pair a, axle_pair b)
{
    return axle_pair_of(a.first - b.first, a.second - b.second);
}

AXLE_INLINE axle_pair axle_pair_in_quad(const int8_t *quad, int odd)
{
    return axle_pair_of(quad[odd], quad[odd + 2]);
}

#endif

AXLE_INLINE axle_pair axle_pair_twice(axle_pair a) { return axle_pair_sum(a, a); }
AXLE_INLINE void axle_pair_store(int16_t *to, axle_pair pair) { memcpy(to, &pair, sizeof pair); }

#endif
