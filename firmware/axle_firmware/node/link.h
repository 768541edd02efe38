/* Packets over the serial line: COBS framing and a CRC-32. */
#ifndef AXLE_LINK_H
#define AXLE_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LINK_CHECKSUM_BYTES 4

/* Set `packet` and `capacity`, which counts the checksum, and leave the rest zero. */
struct link_receiver {
    uint8_t *packet;
    size_t capacity, length;
    uint8_t block_left;
    bool zero_due, overflowed;
};

/* Takes one byte off the line. Returns the length of the packet that it completes, without the
 * checksum, or 0. A damaged or oversized packet is dropped, and the next zero byte resynchronises.
 */
size_t link_receive(struct link_receiver *receiver, uint8_t byte);

/* Appends the checksum, for which `packet` must have room, and sends it. */
void link_send(uint8_t *packet, size_t length);

/* zlib's CRC-32. Start with 0, and pass the last result to continue. */
uint32_t link_crc(uint32_t crc, const void *data, size_t length);

#endif
