/* Two ADXL372 at the level of their registers. They play a recording over and over. */
#include <string.h>

#include "fakes.h"

enum { ENTRIES = 512, STATUS = 0x04, FIFO_COUNT = 0x06, FIFO_CTL = 0x3A, TIMING = 0x3D };
enum { POWER_CTL = 0x3F, RESET = 0x41, FIFO_DATA = 0x42, MILLION = 1000000 };

static struct sensor {
    uint8_t registers[FIFO_DATA];
    uint16_t fifo[ENTRIES];
    int first, count;
    bool overran;
} sensors[2];

static const struct playback *playback;
static uint32_t beats;
static uint64_t millionths[2]; /* of a sample, by each sensor's clock */

void fake_sensors_start(const struct playback *given)
{
    playback = given && given->mark == PLAYBACK_MARK ? given : NULL;
}

/* Only the last sensor misbehaves. */
static bool suffers(int index, enum mishap_code mishap)
{
    return playback->mishap == mishap && index == (int)playback->sensors - 1 &&
           beats - playback->mishap_from < playback->mishap_beats;
}

static void push(struct sensor *sensor, uint16_t entry)
{
    if (sensor->count == ENTRIES)
        sensor->overran = true, sensor->count--, sensor->first = (sensor->first + 1) % ENTRIES;
    sensor->fifo[(sensor->first + sensor->count++) % ENTRIES] = entry;
}

/* A sample is [sensor][lateral, vertical]. X stays still. */
static void measure(int index, uint64_t number)
{
    struct sensor *const sensor = &sensors[index];
    const int16_t *const samples = (const int16_t *)(playback + 1);
    const int16_t *const sample = samples + 2 * (number % playback->samples * playback->sensors + index);
    const int format = sensor->registers[FIFO_CTL] >> 3 & 7, axes = format ? format : 7;
    bool starts_set = true;
    for (int axis = 0; axis < 3; axis++) {
        const int16_t value = !axis || suffers(index, MISHAP_STUCK) ? 160 : sample[axis - 1];
        if (!(axes >> axis & 1)) continue;
        push(sensor, (uint16_t)((value & 0xFFF0) | starts_set));
        starts_set = false;
    }
}

void fake_sensors_beat(void)
{
    beats++;
    for (int index = 0; playback && index < (int)playback->sensors; index++) {
        struct sensor *const sensor = &sensors[index];
        const uint64_t done = millionths[index] / MILLION;
        const int32_t error_ppm = index ? playback->right_ppm : playback->left_ppm;
        millionths[index] += (uint64_t)playback->rate_hz * (MILLION + error_ppm) / BEATS_PER_SECOND;
        const bool streams = (sensor->registers[POWER_CTL] & 3) == 3 &&
                             (sensor->registers[FIFO_CTL] >> 1 & 3) == 1 &&
                             400u << (sensor->registers[TIMING] >> 5) == playback->rate_hz;
        if (!streams || suffers(index, MISHAP_SILENT)) continue;
        for (uint64_t number = done; number < millionths[index] / MILLION; number++)
            measure(index, number);
        if (suffers(index, MISHAP_SWAP)) push(sensor, 0);
    }
}

static uint8_t read_register(int index, int address)
{
    static const uint8_t identity[] = {0xAD, 0x1D, 0xFA};
    struct sensor *const sensor = &sensors[index];
    const bool overran = sensor->overran || suffers(index, MISHAP_OVERRUN);
    if (address < (int)sizeof identity) return identity[address];
    if (address == STATUS) return sensor->overran = false, (uint8_t)(overran << 3);
    if (address == FIFO_COUNT) return (uint8_t)(sensor->count >> 8);
    if (address == FIFO_COUNT + 1) return (uint8_t)sensor->count;
    return address < FIFO_DATA ? sensor->registers[address] : 0;
}

/* Reading the last entry spoils the order, as it does on the chip. */
static void read_fifo(struct sensor *sensor, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i + 1 < count && sensor->count; i += 2, sensor->count--) {
        bytes[i] = (uint8_t)(sensor->fifo[sensor->first] >> 8);
        bytes[i + 1] = (uint8_t)sensor->fifo[sensor->first];
        sensor->first = (sensor->first + 1) % ENTRIES;
    }
    if (!sensor->count) push(sensor, 0);
}

void board_spi(int index, uint8_t *bytes, size_t count)
{
    struct sensor *const sensor = &sensors[index];
    const int address = bytes[0] >> 1;
    const bool in_standby = !(sensor->registers[POWER_CTL] & 3);
    if (!playback || index >= (int)playback->sensors || suffers(index, MISHAP_UNPLUGGED)) {
        memset(bytes, 0xFF, count);
        memset(sensor, 0, sizeof *sensor);
    } else if (bytes[0] & 1) {
        if (address == FIFO_DATA) read_fifo(sensor, bytes + 1, count - 1);
        else for (size_t i = 1; i < count; i++) bytes[i] = read_register(index, address + (int)i - 1);
    } else if (address == RESET && bytes[1] == 0x52) {
        memset(sensor, 0, sizeof *sensor);
    } else if (address == POWER_CTL || (address < FIFO_DATA && in_standby)) {
        sensor->registers[address] = bytes[1];
    }
}
