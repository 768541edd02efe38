/* Stand-ins for a board without sensors or flash. They provide that part of board.h. */
#ifndef AXLE_FAKES_H
#define AXLE_FAKES_H

#include "board.h"

enum { FAKE_SLOT_BYTES = 0x10000 };

struct fake_flash {
    uint8_t slots[2][FAKE_SLOT_BYTES];
};

/* `playback` is what axle_firmware/playback.py writes. Without its mark there are no sensors. */
void fake_sensors_start(const struct playback *playback);
void fake_sensors_beat(void);

/* `before_each_word` may be null. It may also never return, like a power cut. */
void fake_flash_start(struct fake_flash *memory, void (*before_each_word)(uint8_t *word));
void fake_flash_beat(void);

#endif
