/* What the node needs of a board. Each folder under boards/ provides it. No wait is unbounded. */
#ifndef AXLE_BOARD_H
#define AXLE_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol.h"

enum { BOARD_NOTHING = -1, BOARD_CLOSED = -2 };

struct board_facts {
    enum clock_code clock;
    uint32_t ticks_per_second;
    enum reset_code reset;
    uint32_t fault_address, fault_status; /* if a fault caused the reset */
    uint32_t flash_bytes, ram_bytes;      /* that the image takes */
};

/* Starts the clock, the serial line, the watchdog, and calls of node_beat(). */
struct board_facts board_start(void);

/* The node's own. The board calls it BEATS_PER_SECOND times a second, from an interrupt that the
 * serial line's may itself interrupt. */
void node_beat(void);

/* A counter that wraps around. Only differences mean anything. */
uint32_t board_ticks(void);

/* Feeds the watchdog. With `may_sleep`, it then waits for a byte or the next beat. */
void board_rest(bool may_sleep);

/* The next byte, BOARD_NOTHING, or BOARD_CLOSED for good. It holds RECEIVE_BYTES meanwhile. */
int board_receive(void);

/* Bytes may be held back until board_flush(), and are dropped if the line is stuck. */
void board_send(uint8_t byte);
void board_flush(void);

/* The bytes of stack that have never been used. */
uint32_t board_stack_headroom(void);

void board_show(enum action_code alarm, bool sensor_is_sound);

/* One transfer with the left (0) or right (1) sensor selected. The answer replaces `bytes`. */
void board_spi(int sensor, uint8_t *bytes, size_t count);

/* Two slots of flash, which read as memory unless it is busy. An erase goes on in the background.
 * Offsets and counts are whole words. */
const uint8_t *board_slot(int slot);
size_t board_slot_bytes(void);
bool board_flash_is_busy(void);
void board_erase(int slot);
void board_program(int slot, size_t offset, const void *data, size_t count);

#endif
