/* Prints a bundle's C array, and fails if it is not aligned. It builds as C and as C++. */
#include <stdint.h>
#include <stdio.h>

#include "model_data.h"

int main(void)
{
    fwrite(model_data, 1, sizeof model_data, stdout);
    return (uintptr_t)model_data % 16 != 0;
}
