/* Analog Devices' ADXL372 on SPI, streaming its Z axis, or Y and Z, through its FIFO. */
#ifndef AXLE_ADXL372_H
#define AXLE_ADXL372_H

#include <stdbool.h>

#include "protocol.h"
#include "settings.h"

enum {
    ADXL372_FIFO_ENTRIES = 512,
    ADXL372_COUNTS_PER_G = 160, /* ten steps, in the top twelve bits */
    ADXL372_FULL_SCALE = 2047 * 16,
};

/* False if no ADXL372 answers. Otherwise it needs a beat's rest before adxl372_start(). */
bool adxl372_reset(int sensor);

void adxl372_start(int sensor);

/* Gives `take` each whole set of axes, Z last. Returns how many, or less than zero: a negated
 * sensor_code. */
int adxl372_drain(int sensor, void (*take)(int sensor, const int16_t *set));

#endif
