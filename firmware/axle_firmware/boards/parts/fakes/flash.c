/* Flash as it really is: programming only clears bits, and an erase takes its time. */
#include <string.h>

#include "fakes.h"

enum { ERASED_PER_BEAT = FAKE_SLOT_BYTES / 64 };

static struct fake_flash *flash;
static void (*before_word)(uint8_t *word);
static uint8_t *erasing;
static volatile size_t left_to_erase;

void fake_flash_start(struct fake_flash *memory, void (*before_each_word)(uint8_t *word))
{
    flash = memory, before_word = before_each_word;
}

void fake_flash_beat(void)
{
    if (!left_to_erase) return;
    if (before_word) before_word(erasing);
    memset(erasing, 0xFF, ERASED_PER_BEAT);
    erasing += ERASED_PER_BEAT;
    left_to_erase -= ERASED_PER_BEAT;
}

const uint8_t *board_slot(int slot)
{
    if (left_to_erase) __builtin_trap(); /* a real chip would stall, and its sensors overrun */
    return flash->slots[slot];
}

size_t board_slot_bytes(void) { return FAKE_SLOT_BYTES; }

bool board_flash_is_busy(void) { return left_to_erase; }

void board_erase(int slot)
{
    erasing = (uint8_t *)board_slot(slot);
    __asm__ volatile("" ::: "memory");
    left_to_erase = FAKE_SLOT_BYTES;
}

void board_program(int slot, size_t offset, const void *data, size_t count)
{
    uint8_t *const to = (uint8_t *)board_slot(slot) + offset;
    for (size_t i = 0; i < count; i++) {
        if (before_word && i % 4 == 0) before_word(to + i);
        to[i] &= ((const uint8_t *)data)[i];
    }
}
