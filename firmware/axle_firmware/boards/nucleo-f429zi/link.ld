/* The memory that the STM32F429ZI and its emulator both have. The second bank holds the slots. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}

INCLUDE sections.ld
