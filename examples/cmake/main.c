/* Runs a bundle's model once, on an input of zeros, and prints its first output. */
#include <stdio.h>
#include <string.h>

#include "model.h"

static _Alignas(16) unsigned char arena[MODEL_ARENA_BYTES];

int main(void)
{
    /* An input value is real / MODEL_INPUT_0_SCALE + MODEL_INPUT_0_ZERO_POINT. */
    memset(model_input(arena, 0), MODEL_INPUT_0_ZERO_POINT, MODEL_INPUT_0_BYTES);
    model_run(arena);
    const int8_t *output = model_output(arena, 0);
    for (int i = 0; i < MODEL_OUTPUT_0_BYTES; i++)
        printf("%g\n", (output[i] - MODEL_OUTPUT_0_ZERO_POINT) * (double)MODEL_OUTPUT_0_SCALE);
    return 0;
}
