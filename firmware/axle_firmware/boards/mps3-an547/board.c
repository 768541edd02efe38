/* QEMU's mps3-an547. Its sensors play what the emulator loads, and its flash is spare RAM. */
#include "cortex_m.h"
#include "fakes.h"
#include "settings.h"

#define UART0_DATA REGISTER(0x49303000)
#define UART0_STATE REGISTER(0x49303004)
#define UART0_CONTROL REGISTER(0x49303008)
#define UART0_CLEAR_INTERRUPTS REGISTER(0x4930300C)
#define UART0_DIVIDER REGISTER(0x49303010)

#define SPARE_RAM ((struct fake_flash *)0x21000000)

enum { CORE_HZ = 32000000, BAUD = 115200, UART0_IRQ = 33 };
enum { SENDING = 1 << 0, RECEIVING = 1 << 1, INTERRUPT_ON_RECEIVING = 1 << 3 };

struct board_facts board_start(void)
{
    fake_sensors_start((const struct playback *)AXLE_PLAYBACK_ADDRESS);
    fake_flash_start(SPARE_RAM, NULL);
    UART0_DIVIDER = CORE_HZ / BAUD;
    UART0_CONTROL = SENDING | RECEIVING | INTERRUPT_ON_RECEIVING;
    return cortex_m_start(CLOCK_EMULATED, CORE_HZ, RESET_UNKNOWN, UART0_IRQ);
}

static void uart0_handler(void)
{
    if (!cortex_m_has_room()) return;
    UART0_CLEAR_INTERRUPTS = RECEIVING;
    if (UART0_STATE & RECEIVING) cortex_m_received((uint8_t)UART0_DATA);
}

BOARD_VECTORS = {[UART0_IRQ] = uart0_handler};

void board_beat(void)
{
    fake_sensors_beat();
    fake_flash_beat();
}

void board_rest(bool may_sleep)
{
    if (may_sleep) cortex_m_sleep();
}

void board_send(uint8_t byte)
{
    if (wait_for(&UART0_STATE, SENDING, false)) UART0_DATA = byte;
}

void board_flush(void) {}
void board_show(enum action_code alarm, bool sensor_is_sound) { (void)alarm, (void)sensor_is_sound; }
