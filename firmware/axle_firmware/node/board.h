/* What the node needs of a board. Each folder under boards/ provides it. */
#ifndef AXLE_BOARD_H
#define AXLE_BOARD_H

#include <stdint.h>

#include "protocol.h"

struct board_clock {
    enum clock_code kind;
    uint32_t ticks_per_second;
};

/* Starts the clock and the serial line. */
struct board_clock board_start(void);

/* A counter that wraps around. Only differences mean anything. */
uint32_t board_ticks(void);

/* Sleeps until a byte arrives. Returns it, or -1 once the line is closed for good. */
int board_receive(void);

/* Bytes may be held back until board_flush(), and are dropped if the line is stuck. */
void board_send(uint8_t byte);
void board_flush(void);

#endif
