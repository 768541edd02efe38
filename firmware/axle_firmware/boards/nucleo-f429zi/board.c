/* The Nucleo-F429ZI: 168 MHz from the ST-LINK's clock, its virtual COM port, and sensors on SPI1. */
#include <string.h>

#include "registers.h"

enum { PLL_HZ = 168000000, INTERNAL_HZ = 16000000, FLASH_WAIT_STATES = 5, BAUD = 115200 };
enum { FROM_PLL = 2, BUS_BY_2 = 4, BUS_BY_4 = 5, SPI_BY_4 = 1, SPI_BY_16 = 3 };
enum { OUTPUT = 1, ALTERNATE = 2, FAST = 2, PULL_UP = 1 };
enum { TX = 8, RX = 9, LEFT_SELECT = 14, RIGHT_SELECT = 15 }; /* of port D */
enum { SCK = 5, MISO = 6, MOSI = 7 };                         /* of port A */
enum { GREEN = 0, BLUE = 7, RED = 14 };                       /* of port B */
enum { WATCHDOG_FEED = 0xAAAA, WATCHDOG_UNLOCK = 0x5555, WATCHDOG_START = 0xCCCC };

#define PIN(setting, pin) FIELD(setting, 2 * (pin), 2)
#define FUNCTION(number, pin) FIELD(number, 4 * ((pin) % 8), 4)
#define LEVEL(high, pin) BIT((high) ? (pin) : (pin) + 16)

/* On failure the core stays on its internal oscillator. */
static bool start_pll(void)
{
    const uint32_t fields = RCC_PLLCFGR_PLLM(~0u) | RCC_PLLCFGR_PLLN(~0u) | RCC_PLLCFGR_PLLP(~0u) |
                            RCC_PLLCFGR_PLLQ(~0u);
    RCC_CR |= RCC_CR_HSEBYP;
    RCC_CR |= RCC_CR_HSEON;
    if (!wait_for(&RCC_CR, RCC_CR_HSERDY, true)) return false;
    /* 8 MHz / 8 * 336 / 2 */
    RCC_PLLCFGR = (RCC_PLLCFGR & ~fields) | RCC_PLLCFGR_PLLSRC | RCC_PLLCFGR_PLLM(8) |
                  RCC_PLLCFGR_PLLN(336) | RCC_PLLCFGR_PLLP(0) | RCC_PLLCFGR_PLLQ(7);
    RCC_CR |= RCC_CR_PLLON;
    if (!wait_for(&RCC_CR, RCC_CR_PLLRDY, true)) return false;
    FLASH_ACR =
        FLASH_ACR_PRFTEN | FLASH_ACR_ICEN | FLASH_ACR_DCEN | FLASH_ACR_LATENCY(FLASH_WAIT_STATES);
    (void)FLASH_ACR; /* the wait states must be in force before the clock rises */
    RCC_CFGR = RCC_CFGR_PPRE1(BUS_BY_4) | RCC_CFGR_PPRE2(BUS_BY_2);
    RCC_CFGR |= RCC_CFGR_SW(FROM_PLL);
    if (wait_for(&RCC_CFGR, RCC_CFGR_SWS(FROM_PLL), true)) return true;
    RCC_CFGR = 0;
    return false;
}

static void start_peripherals(bool fast)
{
    RCC_AHB1ENR |= RCC_AHB1ENR_GPIOAEN | RCC_AHB1ENR_GPIOBEN | RCC_AHB1ENR_GPIODEN;
    RCC_APB1ENR |= RCC_APB1ENR_USART3EN;
    RCC_APB2ENR |= RCC_APB2ENR_SPI1EN;
    (void)RCC_APB2ENR; /* a peripheral ignores writes until its clock has started */

    GPIOB_MODER |= PIN(OUTPUT, GREEN) | PIN(OUTPUT, BLUE) | PIN(OUTPUT, RED);
    GPIOD_BSRR = LEVEL(true, LEFT_SELECT) | LEVEL(true, RIGHT_SELECT);
    GPIOD_AFRH |= FUNCTION(7, TX) | FUNCTION(7, RX);
    GPIOD_MODER |= PIN(ALTERNATE, TX) | PIN(ALTERNATE, RX) | PIN(OUTPUT, LEFT_SELECT) |
                   PIN(OUTPUT, RIGHT_SELECT);
    GPIOA_AFRL |= FUNCTION(5, SCK) | FUNCTION(5, MISO) | FUNCTION(5, MOSI);
    GPIOA_OSPEEDR |= PIN(FAST, SCK) | PIN(FAST, MOSI);
    GPIOA_PUPDR |= PIN(PULL_UP, MISO); /* so that a sensor that is gone reads as all ones */
    GPIOA_MODER |= PIN(ALTERNATE, SCK) | PIN(ALTERNATE, MISO) | PIN(ALTERNATE, MOSI);

    USART3_BRR = ((fast ? PLL_HZ / 4 : INTERNAL_HZ) + BAUD / 2) / BAUD;
    USART3_CR1 = USART3_CR1_UE | USART3_CR1_TE | USART3_CR1_RE | USART3_CR1_RXNEIE;
    SPI1_CR1 = SPI1_CR1_MSTR | SPI1_CR1_SSM | SPI1_CR1_SSI | SPI1_CR1_BR(fast ? SPI_BY_16 : SPI_BY_4);
    SPI1_CR1 |= SPI1_CR1_SPE;
}

static enum reset_code take_reset_cause(void)
{
    const uint32_t flags = RCC_CSR; /* every reset also pulls the pin */
    RCC_CSR |= RCC_CSR_RMVF;
    if (flags & RCC_CSR_WDGRSTF) return RESET_WATCHDOG;
    if (flags & RCC_CSR_SFTRSTF) return RESET_SOFTWARE;
    if (flags & RCC_CSR_BORRSTF) return RESET_POWER;
    return flags & RCC_CSR_PADRSTF ? RESET_PIN : RESET_UNKNOWN;
}

struct board_facts board_start(void)
{
    IWDG_KR = WATCHDOG_START;
    IWDG_KR = WATCHDOG_UNLOCK;
    IWDG_PR = 4; /* 32 kHz / 64 / 4096: about 8 s */
    IWDG_RLR = 4095;
    const bool fast = start_pll();
    start_peripherals(fast);
    /* The emulator's SysTick runs at 168 MHz whatever the clock is told. */
    const uint32_t hz = fast || IS_EMULATED ? PLL_HZ : INTERNAL_HZ;
    return cortex_m_start(IS_EMULATED ? CLOCK_EMULATED : CLOCK_CYCLES, hz, take_reset_cause(),
                          USART3_IRQ);
}

static void usart3_handler(void)
{
    if (cortex_m_has_room() && (USART3_SR & (USART3_SR_RXNE | USART3_SR_ORE)))
        cortex_m_received((uint8_t)USART3_DR);
}

BOARD_VECTORS = {[USART3_IRQ] = usart3_handler};

void board_beat(void) {}

void board_rest(bool may_sleep)
{
    IWDG_KR = WATCHDOG_FEED;
    if (may_sleep) cortex_m_sleep();
}

void board_send(uint8_t byte)
{
    if (wait_for(&USART3_SR, USART3_SR_TXE, true)) USART3_DR = byte;
}

void board_flush(void) {}

void board_show(enum action_code alarm, bool sensor_is_sound)
{
    GPIOB_BSRR = LEVEL(sensor_is_sound, GREEN) | LEVEL(alarm != ACTION_NONE, BLUE) |
                 LEVEL(alarm <= ACTION_PLAN, RED);
}

void board_spi(int sensor, uint8_t *bytes, size_t count)
{
    const int select = sensor ? RIGHT_SELECT : LEFT_SELECT;
    size_t done = 0;
    GPIOD_BSRR = LEVEL(false, select);
    for (; done < count; done++) {
        SPI1_DR = bytes[done];
        if (!wait_for(&SPI1_SR, SPI1_SR_RXNE, true)) break;
        bytes[done] = (uint8_t)SPI1_DR;
    }
    memset(bytes + done, 0xFF, count - done);
    wait_for(&SPI1_SR, SPI1_SR_BSY, false);
    GPIOD_BSRR = LEVEL(true, select);
}
