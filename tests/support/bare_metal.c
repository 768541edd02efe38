/* Starts newlib's semihosted C library on QEMU's MPS boards. */
#include <stdint.h>
#include <unistd.h>

void initialise_monitor_handles(void);
int main(void);

void _start(void)
{
    *(volatile uint32_t *)0xE000ED88 |= 0xF << 20; /* enable the FPU and Helium */
    __asm__ volatile("dsb; isb");
    initialise_monitor_handles();
    _exit(main());
}

static void fault(void) { _exit(3); }

__attribute__((used, section(".vectors"))) static void (*const vectors[])(void) = {
    (void (*)(void))0x21400000, _start, fault, fault, fault, fault, fault};
