#include "link.h"

#include <string.h>

#include "board.h"

enum { FULL_BLOCK = 0xFF }; /* 254 bytes with no zero after them */

uint32_t link_crc(uint32_t crc, const void *data, size_t length)
{
    static uint32_t table[256];
    for (uint32_t byte = 0; !table[255]; byte++) { /* filled on the first call */
        uint32_t entry = byte;
        for (int bit = 0; bit < 8; bit++) entry = (entry >> 1) ^ (entry & 1 ? 0xEDB88320u : 0);
        table[byte] = entry;
    }
    crc = ~crc;
    for (const uint8_t *byte = data; length--; byte++)
        crc = (crc >> 8) ^ table[(uint8_t)(crc ^ *byte)];
    return ~crc;
}

static void keep(struct link_receiver *receiver, uint8_t byte)
{
    if (receiver->length == receiver->capacity) receiver->overflowed = true;
    else receiver->packet[receiver->length++] = byte;
}

static size_t checked_length(const struct link_receiver *receiver)
{
    if (receiver->overflowed || receiver->block_left || receiver->length < LINK_CHECKSUM_BYTES)
        return 0;
    const size_t length = receiver->length - LINK_CHECKSUM_BYTES;
    const uint32_t crc = link_crc(0, receiver->packet, length);
    return memcmp(&crc, receiver->packet + length, sizeof crc) == 0 ? length : 0;
}

size_t link_receive(struct link_receiver *receiver, uint8_t byte)
{
    if (byte == 0) {
        const size_t length = checked_length(receiver);
        *receiver =
            (struct link_receiver){.packet = receiver->packet, .capacity = receiver->capacity};
        return length;
    }
    if (receiver->block_left) {
        receiver->block_left--;
        keep(receiver, byte);
    } else {
        if (receiver->zero_due) keep(receiver, 0);
        receiver->block_left = byte - 1;
        receiver->zero_due = byte != FULL_BLOCK;
    }
    return 0;
}

void link_send(uint8_t *packet, size_t length)
{
    const uint32_t crc = link_crc(0, packet, length);
    memcpy(packet + length, &crc, sizeof crc);
    length += sizeof crc;

    board_send(0);
    for (size_t start = 0; start <= length;) {
        uint8_t count = 0;
        while (count < FULL_BLOCK - 1 && start + count < length && packet[start + count]) count++;
        board_send(count + 1);
        for (uint8_t i = 0; i < count; i++) board_send(packet[start + i]);
        start += count + (count != FULL_BLOCK - 1);
    }
    board_send(0);
    board_flush();
}
