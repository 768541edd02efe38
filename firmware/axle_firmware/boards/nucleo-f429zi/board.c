/* The Nucleo-F429ZI: 168 MHz from the ST-LINK's clock, and its virtual COM port on USART3. */
#include "board.h"

#include <stdbool.h>

#include "registers.h"

enum {
    PLL_HZ = 168000000,
    INTERNAL_HZ = 16000000,
    FLASH_WAIT_STATES = 5,
    BAUD = 115200,
    MAX_POLLS = 200000, /* tens of milliseconds; the emulator never raises a clock's ready flag */
    SYSTICK_BITS = 24,
    SYSTICK_MASK = (1 << SYSTICK_BITS) - 1,
};

static volatile uint32_t systick_wraps;
static volatile uint8_t received[256], received_head, received_tail; /* the indices wrap with it */

static bool wait_for(volatile uint32_t *status, uint32_t flag)
{
    for (int polls = 0; polls < MAX_POLLS; polls++)
        if (*status & flag) return true;
    return false;
}

/* On failure the core stays on its internal oscillator. */
static bool start_pll(void)
{
    RCC_CR |= RCC_CR_HSEBYP;
    RCC_CR |= RCC_CR_HSEON;
    if (!wait_for(&RCC_CR, RCC_CR_HSERDY)) return false;
    RCC_PLLCFGR = (RCC_PLLCFGR & RCC_PLLCFGR_RESERVED) | RCC_PLLCFGR_FROM_HSE(8, 336, 2, 7);
    RCC_CR |= RCC_CR_PLLON;
    if (!wait_for(&RCC_CR, RCC_CR_PLLRDY)) return false;
    FLASH_ACR = FLASH_ACR_PREFETCH_AND_CACHES | FLASH_WAIT_STATES;
    (void)FLASH_ACR; /* the wait states must be in force before the clock rises */
    RCC_CFGR = RCC_CFGR_PPRE1_DIV4 | RCC_CFGR_PPRE2_DIV2;
    RCC_CFGR |= RCC_CFGR_SW_PLL;
    if (wait_for(&RCC_CFGR, RCC_CFGR_SWS_PLL)) return true;
    RCC_CFGR = 0;
    return false;
}

static void start_serial(uint32_t bus_hz)
{
    RCC_AHB1ENR |= RCC_AHB1ENR_GPIODEN;
    RCC_APB1ENR |= RCC_APB1ENR_USART3EN;
    (void)RCC_APB1ENR; /* a peripheral ignores writes until its clock has started */
    GPIOD_AFRH |= 0x77;       /* PD8 and PD9: function 7 */
    GPIOD_MODER |= 0xA << 16; /* and both in alternate mode */
    USART3_BRR = (bus_hz + BAUD / 2) / BAUD;
    USART3_CR1 = USART_CR1_UE | USART_CR1_TE | USART_CR1_RE | USART_CR1_RXNEIE;
    NVIC_ISER(USART3_IRQ) = NVIC_BIT(USART3_IRQ);
}

struct board_clock board_start(void)
{
    const bool fast = start_pll();
    start_serial(fast ? PLL_HZ / 4 : INTERNAL_HZ);
    SYST_RVR = SYSTICK_MASK;
    SYST_CVR = 0;
    SYST_CSR = SYST_CSR_RUN_AT_CORE_CLOCK_WITH_INTERRUPT;
    /* The emulator has no chip id, and its SysTick runs at 168 MHz whatever the clock is told. */
    if (DBGMCU_IDCODE == 0) return (struct board_clock){CLOCK_EMULATED, PLL_HZ};
    return (struct board_clock){CLOCK_CYCLES, fast ? PLL_HZ : INTERNAL_HZ};
}

void systick_handler(void) { systick_wraps++; }

uint32_t board_ticks(void)
{
    uint32_t wraps, count;
    do {
        wraps = systick_wraps;
        count = SYST_CVR;
    } while ((SCB_ICSR & SCB_ICSR_PENDSTSET) || wraps != systick_wraps);
    return (wraps << SYSTICK_BITS) + (-count & SYSTICK_MASK); /* it interrupts on reaching 0 */
}

void usart3_handler(void)
{
    if ((uint8_t)(received_head + 1) == received_tail) {
        NVIC_ICER(USART3_IRQ) = NVIC_BIT(USART3_IRQ); /* full: board_receive() lets it in again */
    } else if (USART3_SR & (USART_SR_RXNE | USART_SR_ORE)) {
        received[received_head] = (uint8_t)USART3_DR;
        received_head++;
    }
}

int board_receive(void)
{
    while (received_head == received_tail) {
        /* Masked, so that a byte cannot slip in between the test and the sleep. It still wakes. */
        __asm__ volatile("cpsid i" ::: "memory");
        if (received_head == received_tail) __asm__ volatile("wfi");
        __asm__ volatile("cpsie i; isb" ::: "memory");
    }
    const uint8_t byte = received[received_tail];
    received_tail++;
    NVIC_ISER(USART3_IRQ) = NVIC_BIT(USART3_IRQ);
    return byte;
}

void board_send(uint8_t byte)
{
    if (wait_for(&USART3_SR, USART_SR_TXE)) USART3_DR = byte;
}

void board_flush(void) {}
