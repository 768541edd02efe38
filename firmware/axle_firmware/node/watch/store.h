/* What survives a power cut. A save goes to the erased slot, and only then is the other erased. */
#ifndef AXLE_STORE_H
#define AXLE_STORE_H

#include <stdbool.h>

#include "protocol.h"

struct alarm {
    uint32_t raised;
    float probability, size_mm;
    uint32_t rate_hz, window_bytes; /* of the window behind it, if that is saved */
};

struct kept {
    struct message_configure settings;
    struct alarm alarm;
    uint32_t channels; /* of the model, which tell what the limits and the alarm are of */
    uint32_t alarms; /* ever raised */
};

/* False, with `kept` untouched, if nothing was ever saved. */
bool store_load(struct kept *kept);

/* Whether newer firmware wrote the flash. Then nothing is loaded, and nothing may be saved. */
bool store_is_newer(void);

/* The flash must not be busy. With no `window`, the saved one stays. False if it reads back wrong. */
bool store_save(const struct kept *kept, const void *window);

const uint8_t *store_window(void);

#endif
