#include "adxl372.h"

#include <string.h>

#include "board.h"

enum address {
    IDENTITY = 0x00,
    STATUS = 0x04, /* followed by a second status, and the FIFO's count, high byte first */
    FIFO_CONTROL = 0x3A,
    TIMING = 0x3D,
    MEASURE = 0x3E,
    POWER_CONTROL = 0x3F,
    RESET = 0x41,
    FIFO_DATA = 0x42,
};

enum {
    RESET_CODE = 0x52,
    STATUS_OVERRUN = 1 << 3,
    FIFO_STREAM = 1 << 1,
    FIFO_OF_Z = 4 << 3,
    FIFO_OF_Y_AND_Z = 6 << 3,
    LOW_NOISE = 1 << 3,
    MEASURE_UNFILTERED = 3 | 1 << 2 | 1 << 3 | 1 << 4, /* no high-pass, and settled in 16 ms */
    STARTS_A_SET = 1,
};

/* Returns the values, which stay until the next read. */
static const uint8_t *read_from(int sensor, enum address address, size_t count)
{
    static uint8_t bytes[1 + 2 * ADXL372_FIFO_ENTRIES];
    bytes[0] = (uint8_t)(address << 1 | 1);
    memset(bytes + 1, 0, count);
    board_spi(sensor, bytes, 1 + count);
    return bytes + 1;
}

static void write_to(int sensor, enum address address, uint8_t value)
{
    uint8_t bytes[] = {(uint8_t)(address << 1), value};
    board_spi(sensor, bytes, sizeof bytes);
}

bool adxl372_reset(int sensor)
{
    static const uint8_t identity[] = {0xAD, 0x1D, 0xFA};
    if (memcmp(read_from(sensor, IDENTITY, sizeof identity), identity, sizeof identity))
        return false;
    write_to(sensor, RESET, RESET_CODE);
    return true;
}

/* A reset leaves it in standby, the only mode in which it takes settings. */
void adxl372_start(int sensor)
{
    write_to(sensor, TIMING, WATCH_RATE_CODE << 5);
    write_to(sensor, MEASURE, LOW_NOISE | WATCH_BANDWIDTH_CODE);
    write_to(sensor, FIFO_CONTROL, FIFO_STREAM | (WATCH_AXES == 1 ? FIFO_OF_Z : FIFO_OF_Y_AND_Z));
    write_to(sensor, POWER_CONTROL, MEASURE_UNFILTERED);
}

int adxl372_drain(int sensor, void (*take)(int sensor, const int16_t *set))
{
    const uint8_t *bytes = read_from(sensor, STATUS, 4);
    const int entries = bytes[2] << 8 | bytes[3];
    if (entries > ADXL372_FIFO_ENTRIES) return -SENSOR_ABSENT; /* the line floats high */
    if (bytes[0] & STATUS_OVERRUN) return -SENSOR_OVERRUN;
    /* One set must stay behind, or the chip gets its axes out of order. */
    const int sets = entries / WATCH_AXES - 1;
    if (sets <= 0) return 0;
    bytes = read_from(sensor, FIFO_DATA, (size_t)(2 * WATCH_AXES * sets));
    for (int done = 0; done < sets; done++) {
        int16_t set[WATCH_AXES];
        for (int axis = 0; axis < WATCH_AXES; axis++, bytes += 2) {
            if (WATCH_AXES > 1 && (bytes[1] & STARTS_A_SET) != (axis == 0)) return -SENSOR_SWAPPED;
            set[axis] = (int16_t)(bytes[0] << 8 | (bytes[1] & 0xF0));
        }
        take(sensor, set);
    }
    return sets;
}
