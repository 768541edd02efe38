#define _POSIX_C_SOURCE 200809L

#include "board.h"

#include <stdio.h>
#include <time.h>

struct board_clock board_start(void) { return (struct board_clock){CLOCK_HOST, 1000000}; }

uint32_t board_ticks(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_sec * 1000000u + (uint32_t)(now.tv_nsec / 1000);
}

int board_receive(void)
{
    const int byte = getchar();
    return byte == EOF ? -1 : byte;
}

void board_send(uint8_t byte) { putchar(byte); }

void board_flush(void) { fflush(stdout); }
