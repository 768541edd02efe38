/* From reset to main(). */
#include <string.h>

#include "registers.h"

extern char stack_top[], data_start[], data_end[], data_image[], bss_start[], bss_end[];

int main(void);

static void restart(void)
{
    SCB_AIRCR = SCB_AIRCR_SYSTEM_RESET;
    for (;;) {}
}

void reset_handler(void)
{
    SCB_CPACR |= SCB_CPACR_FPU;
    __asm__ volatile("dsb; isb");
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    main();
    restart();
}

/* The other faults are not enabled, and so arrive as a hard fault. */
__attribute__((used, section(".vectors"))) static const struct {
    char *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void), (*unused[11])(void), (*systick)(void);
    void (*interrupts[USART3_IRQ + 1])(void);
} vectors = {
    .stack = stack_top,
    .reset = reset_handler,
    .nmi = restart,
    .hard_fault = restart,
    .systick = systick_handler,
    .interrupts = {[USART3_IRQ] = usart3_handler},
};
