/* What every Cortex-M board shares: start-up, faults, the beat, and the line's buffer. */
#ifndef AXLE_CORTEX_M_H
#define AXLE_CORTEX_M_H

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* The board's own vectors, which follow the core's. */
#define BOARD_VECTORS __attribute__((used, section(".vectors.board"))) static void (*const vectors[])(void)

/* Starts the beat and the serial line's interrupt. A fault's record takes the place of `reset`. */
struct board_facts cortex_m_start(enum clock_code clock, uint32_t hz, enum reset_code reset, int irq);

/* For the serial line's handler. Without room the interrupt is held off, until there is some. */
bool cortex_m_has_room(void);
void cortex_m_received(uint8_t byte);

void cortex_m_sleep(void);

/* Whether the flag took the wanted value within tens of milliseconds. */
bool wait_for(const volatile uint32_t *status, uint32_t flag, bool wanted);

/* The board's: called on each beat, before the node's. */
void board_beat(void);

#endif
