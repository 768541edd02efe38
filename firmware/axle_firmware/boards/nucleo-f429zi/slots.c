/* The slots are sectors 16 and 17, in the second bank, so that the code runs on while they erase. */
#include <string.h>

#include "registers.h"

enum { FIRST_SLOT = 0x08110000, SLOT_BYTES = 0x10000, FIRST_SECTOR_CODE = 0x14, BY_WORDS = 2 };
enum { STATUS_FLAGS = 0x1F3 };

/* The emulator has neither that bank nor a sensor, so it needs room only for the settings. */
static _Alignas(4) uint8_t stand_ins[2][512];

const uint8_t *board_slot(int slot)
{
    return IS_EMULATED ? stand_ins[slot] : (const uint8_t *)FIRST_SLOT + slot * SLOT_BYTES;
}

size_t board_slot_bytes(void) { return IS_EMULATED ? sizeof *stand_ins : SLOT_BYTES; }

/* Once an operation has ended, it locks the flash and empties the data cache. */
bool board_flash_is_busy(void)
{
    if (FLASH_SR & FLASH_SR_BSY) return true;
    if (!(FLASH_CR & FLASH_CR_LOCK)) {
        FLASH_CR = FLASH_CR_LOCK;
        FLASH_ACR |= FLASH_ACR_DCRST;
        FLASH_ACR &= ~FLASH_ACR_DCRST;
        FLASH_ACR |= FLASH_ACR_DCEN;
    }
    return false;
}

static void begin(uint32_t operation)
{
    if (FLASH_CR & FLASH_CR_LOCK) FLASH_KEYR = 0x45670123, FLASH_KEYR = 0xCDEF89AB;
    FLASH_ACR &= ~FLASH_ACR_DCEN; /* by ST's errata, reading while writing can corrupt that cache */
    FLASH_SR = STATUS_FLAGS;
    FLASH_CR = operation | FLASH_CR_PSIZE(BY_WORDS);
}

void board_erase(int slot)
{
    memset(stand_ins[slot], 0xFF, sizeof *stand_ins);
    begin(FLASH_CR_SER | FLASH_CR_SNB(FIRST_SECTOR_CODE + slot));
    FLASH_CR |= FLASH_CR_STRT;
}

void board_program(int slot, size_t offset, const void *data, size_t count)
{
    volatile uint32_t *to = (volatile uint32_t *)(uintptr_t)(board_slot(slot) + offset);
    begin(FLASH_CR_PG);
    for (const uint8_t *from = data; count; count -= 4, from += 4) {
        uint32_t word;
        memcpy(&word, from, sizeof word);
        *to++ = word;
        __asm__ volatile("dsb");
        if (!wait_for(&FLASH_SR, FLASH_SR_BSY, false)) return;
    }
    board_flash_is_busy();
}
