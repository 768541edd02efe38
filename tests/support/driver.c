/* Runs a compiled model on each frame of inputs.bin, in an arena that is full of rubbish. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

#ifdef __arm__
enum { GUARD = 16 };
#else
enum { GUARD = 0 }; /* the sanitizer does better */
#endif

int main(void)
{
    static const size_t inputs[] = MODEL_INPUT_SIZES, outputs[] = MODEL_OUTPUT_SIZES;
    FILE *from = fopen("inputs.bin", "rb"), *to = fopen("outputs.bin", "wb");
    unsigned char *all = (unsigned char *)malloc(MODEL_ARENA_BYTES + 2 * GUARD), *arena = all + GUARD;
    for (unsigned char rubbish = 0xA5;; rubbish += 37) {
        memset(all, rubbish, MODEL_ARENA_BYTES + 2 * GUARD);
        for (int i = 0; i < MODEL_INPUT_COUNT; i++) {
            if (fread(model_input(arena, i), inputs[i], 1, from) == 1) continue;
            free(all);
            return fclose(from) | fclose(to);
        }
        model_run(arena);
        for (int i = 0; i < GUARD; i++)
            if (all[i] != rubbish || arena[MODEL_ARENA_BYTES + i] != rubbish) return 1;
        for (int i = 0; i < MODEL_OUTPUT_COUNT; i++)
            fwrite(model_output(arena, i), outputs[i], 1, to);
    }
}
