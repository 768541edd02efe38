/* Runs a compiled model on each frame of standard input, in an arena that is full of rubbish. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

int main(void)
{
    static const size_t inputs[] = MODEL_INPUT_SIZES, outputs[] = MODEL_OUTPUT_SIZES;
    void *arena = malloc(MODEL_ARENA_BYTES);
    for (int rubbish = 0xA5;; rubbish += 37) {
        memset(arena, rubbish, MODEL_ARENA_BYTES);
        for (int i = 0; i < MODEL_INPUT_COUNT; i++) {
            if (fread(model_input(arena, i), inputs[i], 1, stdin) == 1) continue;
            free(arena);
            return 0;
        }
        model_run(arena);
        for (int i = 0; i < MODEL_OUTPUT_COUNT; i++)
            fwrite(model_output(arena, i), outputs[i], 1, stdout);
    }
}
