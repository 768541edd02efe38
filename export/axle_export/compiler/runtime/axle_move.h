/* Strided copies, which pad, join, gather and transpose tensors. Part of axlenode (MIT). */
#ifndef AXLE_MOVE_H
#define AXLE_MOVE_H

#include <string.h>

#include "axle_arithmetic.h"

/* A move is its start in the input and in the output, then four loops, the outermost first. */
enum { AXLE_REPEATS, AXLE_INPUT_STEP, AXLE_OUTPUT_STEP, AXLE_LOOP_WORDS };

static inline void axle_move_run(const int32_t *loop, const int8_t *input, int8_t *output)
{
    const int32_t count = loop[AXLE_REPEATS];
    const int32_t from = loop[AXLE_INPUT_STEP], to = loop[AXLE_OUTPUT_STEP];
    if (from == 1 && to == 1)
        memcpy(output, input, (size_t)count);
    else
        for (int32_t i = 0; i < count; i++) output[i * to] = input[i * from];
}

AXLE_LAYER void axle_move(const int32_t *move, int32_t count, const int8_t *input, int8_t *output)
{
    for (; count > 0; count--, move += 2 + 4 * AXLE_LOOP_WORDS) {
        const int32_t *a = move + 2, *b = a + AXLE_LOOP_WORDS, *c = b + AXLE_LOOP_WORDS;
        for (int32_t i = 0; i < a[AXLE_REPEATS]; i++) {
            for (int32_t j = 0; j < b[AXLE_REPEATS]; j++) {
                const int32_t from = move[0] + i * a[AXLE_INPUT_STEP] + j * b[AXLE_INPUT_STEP];
                const int32_t to = move[1] + i * a[AXLE_OUTPUT_STEP] + j * b[AXLE_OUTPUT_STEP];
                for (int32_t k = 0; k < c[AXLE_REPEATS]; k++)
                    axle_move_run(c + AXLE_LOOP_WORDS, input + (from + k * c[AXLE_INPUT_STEP]),
                                  output + (to + k * c[AXLE_OUTPUT_STEP]));
            }
        }
    }
}

#endif
