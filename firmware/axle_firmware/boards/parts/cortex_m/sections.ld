/* A board's link.ld names FLASH and RAM, and then includes this. */
ENTRY(reset_handler)

SECTIONS {
    .text : {
        flash_start = .;
        KEEP(*(.vectors))
        KEEP(*(.vectors.board))
        *(.text*)
        *(.rodata*)
        . = ALIGN(4);
    } > FLASH

    /* The stack is lowest, so that an overflow faults instead of changing data. */
    .stack (NOLOAD) : {
        stack_bottom = .;
        . += 3K;
        stack_top = .;
        *(.noinit)
    } > RAM

    .data : {
        data_start = .;
        *(.data*)
        data_end = .;
    } > RAM AT > FLASH
    data_image = LOADADDR(.data);

    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss*)
        *(COMMON)
        bss_end = .;
    } > RAM

    /DISCARD/ : { *(.ARM.exidx*) }
}
