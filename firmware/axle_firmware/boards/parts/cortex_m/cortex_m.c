#include "cortex_m.h"

#include <string.h>

#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define NVIC_ISER(irq) REGISTER(0xE000E100 + 4 * ((irq) / 32))
#define NVIC_ICER(irq) REGISTER(0xE000E180 + 4 * ((irq) / 32))
#define SCB_ICSR REGISTER(0xE000ED04)
#define SCB_AIRCR REGISTER(0xE000ED0C)
#define SCB_SHPR3 REGISTER(0xE000ED20)
#define SCB_CFSR REGISTER(0xE000ED28)
#define SCB_CPACR REGISTER(0xE000ED88)

#define SYSTICK_AT_CORE_CLOCK_WITH_INTERRUPT 7u
#define SYSTICK_IS_PENDING (1u << 26)
#define SYSTICK_LEAST_URGENT (0xFFu << 24)
#define SYSTEM_RESET 0x05FA0004u
#define FPU_AND_HELIUM (0xFu << 20)
#define PAINT 0x5AA5C33Cu
#define FAULT_MARK 0xFA17FA17u

enum { MAX_POLLS = 200000, STACKED_PC = 6, STACKED_WORDS = 8 };

extern uint32_t stack_bottom[], stack_top[];
extern char flash_start[], data_start[], data_end[], data_image[], bss_start[], bss_end[];

int main(void);

static volatile struct {
    uint32_t mark, address, status;
} fault __attribute__((section(".noinit")));

static uint32_t beat_ticks;
static volatile uint32_t ticks_at_beat = UINT32_MAX - 200000000; /* so that tests see it wrap */
static volatile uint8_t received[RECEIVE_BYTES];
static volatile uint16_t received_count, read_count;
static int serial_irq;

static void restart(void)
{
    __asm__ volatile("dsb");
    SCB_AIRCR = SYSTEM_RESET;
    for (;;) {}
}

__attribute__((used)) void record_fault(const uint32_t *stacked)
{
    const bool on_stack = stacked >= stack_bottom && stacked + STACKED_WORDS <= stack_top;
    fault.address = on_stack ? stacked[STACKED_PC] : 0;
    fault.status = SCB_CFSR;
    fault.mark = FAULT_MARK;
    restart();
}

/* The stack may be what failed. Its low end is safe, and spares what the core stacked. */
__attribute__((naked)) static void fault_handler(void)
{
    __asm__("mov r0, sp\nldr r1, =stack_bottom + 512\nmov sp, r1\nb record_fault\n.ltorg");
}

void reset_handler(void)
{
    SCB_CPACR |= FPU_AND_HELIUM;
    __asm__ volatile("dsb; isb");
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    uint32_t *in_use;
    __asm__("mov %0, sp" : "=r"(in_use));
    for (volatile uint32_t *word = stack_bottom; word < in_use; word++) *word = PAINT;
    main();
    restart();
}

static void systick_handler(void)
{
    ticks_at_beat += beat_ticks;
    board_beat();
    node_beat();
}

/* The other faults are not enabled, and so arrive as a hard fault. */
__attribute__((used, section(".vectors"))) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void), (*unused[11])(void), (*systick)(void);
} vectors = {stack_top, reset_handler, fault_handler, fault_handler, {0}, systick_handler};

struct board_facts cortex_m_start(enum clock_code clock, uint32_t hz, enum reset_code reset, int irq)
{
    const bool faulted = fault.mark == FAULT_MARK;
    const struct board_facts facts = {
        .clock = clock,
        .ticks_per_second = hz,
        .reset = faulted ? RESET_FAULT : reset,
        .fault_address = faulted ? fault.address : 0,
        .fault_status = faulted ? fault.status : 0,
        .flash_bytes = (uint32_t)(data_image - flash_start + (data_end - data_start)),
        .ram_bytes = (uint32_t)(bss_end - (char *)stack_bottom),
    };
    fault.mark = 0;
    serial_irq = irq;
    NVIC_ISER(irq) = 1u << irq % 32;
    beat_ticks = hz / BEATS_PER_SECOND;
    SCB_SHPR3 |= SYSTICK_LEAST_URGENT;
    SYST_RVR = beat_ticks - 1;
    SYST_CVR = 0;
    SYST_CSR = SYSTICK_AT_CORE_CLOCK_WITH_INTERRUPT;
    return facts;
}

uint32_t board_ticks(void)
{
    uint32_t base, count;
    do {
        base = ticks_at_beat;
        count = SYST_CVR;
    } while ((SCB_ICSR & SYSTICK_IS_PENDING) || base != ticks_at_beat);
    return base + (beat_ticks - count) % beat_ticks; /* it interrupts on reaching 0 */
}

uint32_t board_stack_headroom(void)
{
    const uint32_t *word = stack_bottom;
    while (word < stack_top && *word == PAINT) word++;
    return 4 * (uint32_t)(word - stack_bottom);
}

bool cortex_m_has_room(void)
{
    const bool has_room = (uint16_t)(received_count - read_count) < RECEIVE_BYTES;
    if (!has_room) NVIC_ICER(serial_irq) = 1u << serial_irq % 32;
    return has_room;
}

void cortex_m_received(uint8_t byte)
{
    received[received_count % RECEIVE_BYTES] = byte;
    received_count++;
}

int board_receive(void)
{
    if (received_count == read_count) return BOARD_NOTHING;
    const uint8_t byte = received[read_count % RECEIVE_BYTES];
    read_count++;
    NVIC_ISER(serial_irq) = 1u << serial_irq % 32;
    return byte;
}

void cortex_m_sleep(void)
{
    /* Masked, so that a byte cannot slip in between the test and the sleep. It still wakes. */
    __asm__ volatile("cpsid i" ::: "memory");
    if (received_count == read_count) __asm__ volatile("wfi");
    __asm__ volatile("cpsie i; isb" ::: "memory");
}

bool wait_for(const volatile uint32_t *status, uint32_t flag, bool wanted)
{
    for (int polls = 0; polls < MAX_POLLS; polls++)
        if (!!(*status & flag) == wanted) return true;
    return false;
}
