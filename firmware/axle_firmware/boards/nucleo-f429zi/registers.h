/* The few STM32F429 and Cortex-M4 registers that the node uses. */
#ifndef AXLE_REGISTERS_H
#define AXLE_REGISTERS_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

#define RCC_CR REGISTER(0x40023800)
#define RCC_CR_HSEON (1u << 16)
#define RCC_CR_HSERDY (1u << 17)
#define RCC_CR_HSEBYP (1u << 18)
#define RCC_CR_PLLON (1u << 24)
#define RCC_CR_PLLRDY (1u << 25)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_PLLCFGR_RESERVED 0xF0BC8000u
#define RCC_PLLCFGR_FROM_HSE(m, n, p, q) \
    ((m) | (n) << 6 | ((p) / 2 - 1) << 16 | 1u << 22 | (q) << 24)
#define RCC_CFGR REGISTER(0x40023808)
#define RCC_CFGR_SW_PLL (2u << 0)
#define RCC_CFGR_SWS_PLL (2u << 2)
#define RCC_CFGR_PPRE1_DIV4 (5u << 10)
#define RCC_CFGR_PPRE2_DIV2 (4u << 13)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_AHB1ENR_GPIODEN (1u << 3)
#define RCC_APB1ENR REGISTER(0x40023840)
#define RCC_APB1ENR_USART3EN (1u << 18)

#define FLASH_ACR REGISTER(0x40023C00)
#define FLASH_ACR_PREFETCH_AND_CACHES (7u << 8)

#define GPIOD_MODER REGISTER(0x40020C00)
#define GPIOD_AFRH REGISTER(0x40020C24)

#define USART3_IRQ 39
#define USART3_SR REGISTER(0x40004800)
#define USART_SR_ORE (1u << 3)
#define USART_SR_RXNE (1u << 5)
#define USART_SR_TXE (1u << 7)
#define USART3_DR REGISTER(0x40004804)
#define USART3_BRR REGISTER(0x40004808)
#define USART3_CR1 REGISTER(0x4000480C)
#define USART_CR1_RE (1u << 2)
#define USART_CR1_TE (1u << 3)
#define USART_CR1_RXNEIE (1u << 5)
#define USART_CR1_UE (1u << 13)

#define SYST_CSR REGISTER(0xE000E010)
#define SYST_CSR_RUN_AT_CORE_CLOCK_WITH_INTERRUPT 7u
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define NVIC_ISER(irq) REGISTER(0xE000E100 + 4 * ((irq) / 32))
#define NVIC_ICER(irq) REGISTER(0xE000E180 + 4 * ((irq) / 32))
#define NVIC_BIT(irq) (1u << (irq) % 32)
#define SCB_ICSR REGISTER(0xE000ED04)
#define SCB_ICSR_PENDSTSET (1u << 26)
#define SCB_AIRCR REGISTER(0xE000ED0C)
#define SCB_AIRCR_SYSTEM_RESET 0x05FA0004u
#define SCB_CPACR REGISTER(0xE000ED88)
#define SCB_CPACR_FPU (0xFu << 20)
#define DBGMCU_IDCODE REGISTER(0xE0042000)

void systick_handler(void);
void usart3_handler(void);

#endif
