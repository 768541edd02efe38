/* TensorFlow Lite Micro's integer arithmetic, rounding for rounding. Part of axlenode (MIT). */
#ifndef AXLE_ARITHMETIC_H
#define AXLE_ARITHMETIC_H

#include <stddef.h>
#include <stdint.h>

#include "axle_cpu.h"

#if defined(__ARM_FEATURE_SAT)
#include <arm_acle.h>
#endif

/* Inlined into its caller, a layer's loop would compete for registers with every other layer. */
#if defined(__GNUC__)
#define AXLE_LAYER static __attribute__((noinline))
#define AXLE_SHARED static __attribute__((noinline, unused))
#define AXLE_INLINE static inline __attribute__((always_inline))
#define AXLE_WORD_ALIGNED __attribute__((aligned(4)))
#else
#define AXLE_LAYER static
#define AXLE_SHARED static inline
#define AXLE_INLINE static inline
#define AXLE_WORD_ALIGNED
#endif

/* Keeps the compiler from using what it knows of a variable, where that would cost registers. */
#if AXLE_DSP
#define AXLE_FORGET(variable) __asm__("" : "+r"(variable))
#else
#define AXLE_FORGET(variable)
#endif

#define AXLE_PRAGMA(text) _Pragma(#text)
#if defined(__GNUC__)
#define AXLE_UNROLL(count) AXLE_PRAGMA(GCC unroll count)
#else
#define AXLE_UNROLL(count)
#endif

/* One in the generated assembly. */
typedef void axle_routine(const void *input, const void *constants, void *output, int32_t count);

static inline int32_t axle_minimum(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t axle_maximum(int32_t a, int32_t b) { return a > b ? a : b; }

/* Overflows as TFLM does on tensors whose range has collapsed, but with defined behaviour. */
static inline int32_t axle_add(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

static inline int32_t axle_saturate(int32_t value)
{
#if defined(__ARM_FEATURE_SAT)
    return __ssat(value, 8);
#else
    return axle_minimum(axle_maximum(value, INT8_MIN), INT8_MAX);
#endif
}

/* value * mantissa * 2^(shift - 31). The product rounds halves up, the shift away from zero. */
static inline int32_t axle_rescale(int32_t value, int32_t mantissa, int32_t shift)
{
    const int32_t raised = (int32_t)((uint32_t)value << axle_maximum(shift, 0));
    const int32_t product = (int32_t)(((int64_t)raised * mantissa + (INT32_C(1) << 30)) >> 31);
    const int32_t bits = axle_maximum(-shift, 0);
    const int32_t mask = (int32_t)((UINT32_C(1) << bits) - 1);
    return (product >> bits) + ((product & mask) > (mask >> 1) + (product < 0));
}

#endif
