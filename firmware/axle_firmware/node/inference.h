/* From a frame to the model's outputs. The host's frames and the sensor's share its memory. */
#ifndef AXLE_INFERENCE_H
#define AXLE_INFERENCE_H

#include <stdbool.h>

#include "link.h"
#include "protocol.h"
#include "settings.h"

/* It starts with the packet for the host, which may be too large to copy. */
struct inference {
    struct packet_header header;
    struct message_result result;
    int8_t outputs[AXLE_OUTPUT_TOTAL_BYTES];
    uint8_t layers[AXLE_KERNEL_COUNT * sizeof(struct layer_check) + LINK_CHECKSUM_BYTES];
    uint32_t layer_bytes;
    enum doubt_code doubt;
};

/* `frame` starts on a word. With `checked`, the input and each layer get a checksum. A speed that
 * is not known is negative. The answer is valid until the next call. */
struct inference *infer(const void *frame, float speed_kmh, bool checked);

#endif
