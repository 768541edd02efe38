/* What element-wise loops are made of. Part of axlenode (MIT).
 *
 * `axle_lanes` holds an int32 for each of AXLE_LANES channels: four with Helium, else one.
 * Instructions are named in assembly where GCC would choose worse ones.
 */
#ifndef AXLE_LANES_H
#define AXLE_LANES_H

#include "axle_arithmetic.h"

#if AXLE_HELIUM

#define AXLE_LANES 4
typedef int32_t axle_lanes __attribute__((vector_size(16)));

#define AXLE_VECTOR(instructions, ...) __extension__({                                             \
        axle_lanes result_;                                                                        \
        __asm__(instructions : "=&w"(result_) : __VA_ARGS__);                                      \
        result_;                                                                                   \
    })

/* Accesses four bytes at `pointer`, and moves that on by `step`. */
#define AXLE_ACCESS(instruction)                                                                   \
    ".if %c2 < 128\n" instruction " %q0, [%1], #%c2\n"                                             \
    ".else\n" instruction " %q0, [%1]\n.endif\n"

/* It may read three bytes past a tensor. */
#define axle_load(pointer, step) __extension__({                                                   \
        axle_lanes loaded_;                                                                        \
        __asm__ volatile(AXLE_ACCESS("vldrb.s32")                                                  \
                         : "=w"(loaded_), "+l"(pointer) : "i"(step) : "memory");                   \
        if ((step) >= 128) pointer += (step);                                                      \
        loaded_;                                                                                   \
    })

/* Writes the first `count` lanes. `step` is the tensor's number of channels. */
#define axle_store(pointer, step, values, count) do {                                              \
        axle_lanes stored_ = (values);                                                             \
        if ((step) % AXLE_LANES)                                                                   \
            __asm__ volatile("vctp.32 %3\nvpst\n" AXLE_ACCESS("vstrbt.32")                         \
                             : "+w"(stored_), "+l"(pointer) : "i"(step), "r"(count) : "memory");   \
        else                                                                                       \
            __asm__ volatile(AXLE_ACCESS("vstrb.32")                                               \
                             : "+w"(stored_), "+l"(pointer) : "i"(step) : "memory");               \
        if ((step) >= 128) pointer += (step);                                                      \
    } while (0)

#define axle_splat(value) AXLE_VECTOR("vdup.32 %q0, %1", "r"((int32_t)(value)))
#define axle_words(constants) AXLE_VECTOR("vldrw.u32 %q0, [%1]", "r"(constants))
#define axle_lower(a, b) AXLE_VECTOR("vmin.s32 %q0, %q1, %q2", "w"(a), "w"(b))
#define axle_higher(a, b) AXLE_VECTOR("vmax.s32 %q0, %q1, %q2", "w"(a), "w"(b))
#define axle_byte_at(table, index) AXLE_VECTOR("vldrb.s32 %q0, [%1, %q2]", "r"(table), "w"(index))
#define axle_word_at(table, index)                                                                 \
    AXLE_VECTOR("vldrw.u32 %q0, [%1, %q2, uxtw #2]", "r"(table), "w"(index))

/* A saturating shift to the top of the word clamps both ends at once. */
#define axle_to_int8(x, shift)                                                                     \
    AXLE_VECTOR("vqshl.s32 %q0, %q1, #%c2\nvshr.s32 %q0, %q0, #24", "w"(x), "i"(24 - (shift)))
#define axle_to_unsigned(x, shift, bits)                                                           \
    AXLE_VECTOR("vqshlu.s32 %q0, %q1, #%c2\nvshr.u32 %q0, %q0, #%c3", "w"(x),                      \
                "i"(32 - (bits) - (shift)), "i"(32 - (bits)))

static inline axle_lanes axle_multiply_add(axle_lanes x, int32_t gain, axle_lanes sum)
{
    __asm__("vmla.s32 %q0, %q1, %2" : "+w"(sum) : "w"(x), "r"(gain));
    return sum;
}

static inline axle_lanes axle_offset(axle_lanes x, int32_t offset)
{
    return AXLE_VECTOR("vadd.i32 %q0, %q1, %2", "w"(x), "r"(offset));
}

static inline axle_lanes axle_scaled(axle_lanes x, int32_t mantissa, int32_t shift)
{
    if (shift > 0) __asm__("vshl.s32 %q0, %1" : "+w"(x) : "r"(shift));
    x = AXLE_VECTOR("vqrdmulh.s32 %q0, %q1, %2", "w"(x), "r"(mantissa));
    /* VQDMLAH by 1 takes one from what is negative, so that its halves round away from zero. */
    if (shift < 0)
        __asm__("vqdmlah.s32 %q0, %q0, %1\nvrshl.s32 %q0, %2" : "+w"(x) : "r"(1), "r"(shift));
    return x;
}

/* With a mantissa and a shift below zero for each lane. */
static inline axle_lanes axle_scaled_down(axle_lanes x, axle_lanes mantissa, axle_lanes shift)
{
    return AXLE_VECTOR("vqrdmulh.s32 %q0, %q1, %q2\nvqdmlah.s32 %q0, %q0, %4\nvrshl.s32 %q0, %q0, %q3",
                       "w"(x), "w"(mantissa), "w"(shift), "r"(1));
}

#else

#define AXLE_LANES 1
typedef int32_t axle_lanes;

#define axle_store(pointer, step, value, count) ((pointer += (step))[-(step)] = (int8_t)(value))
#define axle_splat(value) (value)
#define axle_offset axle_add
#define axle_scaled axle_rescale
#define axle_scaled_down axle_rescale
#define axle_words(constants) (*(constants))
#define axle_to_int8(x, shift) axle_saturate((x) >> (shift))

#if AXLE_DSP

#define AXLE_SCALAR(instructions, ...) __extension__({                                             \
        int32_t result_;                                                                           \
        __asm__(instructions : "=r"(result_) : __VA_ARGS__);                                       \
        result_;                                                                                   \
    })

#define axle_load(pointer, step) __extension__({                                                   \
        int32_t loaded_;                                                                           \
        __asm__ volatile("ldrsb %0, [%1], #%c2"                                                    \
                         : "=&r"(loaded_), "+r"(pointer) : "i"((step) % 256) : "memory");          \
        pointer += (step) / 256 * 256;                                                             \
        loaded_;                                                                                   \
    })

#define axle_byte_at(table, index) AXLE_SCALAR("ldrsb %0, [%1, %2]", "r"(table), "r"(index))
#define axle_word_at(table, index) AXLE_SCALAR("ldr %0, [%1, %2, lsl #2]", "r"(table), "r"(index))
#define axle_to_unsigned(x, shift, bits) ((int32_t)__usat((x) >> (shift), bits))
#define axle_multiply_add(x, gain, sum)                                                            \
    AXLE_SCALAR("mla %0, %1, %2, %3", "r"(x), "r"(gain), "r"(sum))

/* Of two int8. The upper halves are only their signs, and so come out right too. */
AXLE_INLINE int32_t axle_select(int32_t a, int32_t b, int32_t if_not_less, int32_t if_less)
{
    int32_t chosen;
    __asm__("ssub16 %0, %1, %2\nsel %0, %3, %4"
            : "=&r"(chosen) : "r"(a), "r"(b), "r"(if_not_less), "r"(if_less));
    return chosen;
}

AXLE_INLINE int32_t axle_lower(int32_t a, int32_t b) { return axle_select(a, b, b, a); }
AXLE_INLINE int32_t axle_higher(int32_t a, int32_t b) { return axle_select(a, b, a, b); }

#else

#define axle_load(pointer, step) ((pointer += (step))[-(step)])
#define axle_byte_at(table, index) ((table)[index])
#define axle_word_at(table, index) ((table)[index])
#define axle_lower axle_minimum
#define axle_higher axle_maximum
#define axle_to_unsigned(x, shift, bits)                                                           \
    axle_minimum(axle_maximum((x) >> (shift), 0), (1 << (bits)) - 1)

static inline int32_t axle_multiply_add(int32_t x, int32_t gain, int32_t sum)
{
    return (int32_t)((uint32_t)x * (uint32_t)gain + (uint32_t)sum);
}

#endif

#endif

#endif
