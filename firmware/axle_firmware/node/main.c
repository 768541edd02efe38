/* The node: it runs each frame that the host sends through the front end and the model. */
#include <string.h>

#include "board.h"
#include "link.h"
#include "protocol.h"
#include "settings.h"

#if AXLE_HAS_FRONT_END
#include "front_end/front_end.h"
#endif

static const size_t input_sizes[] = AXLE_INPUT_SIZES, output_sizes[] = AXLE_OUTPUT_SIZES;

static _Alignas(16) int8_t arena[AXLE_ARENA_BYTES];

static struct {
    struct packet_header header;
    union {
        int16_t counts[AXLE_FRAME_BYTES / 2 + 1];
        uint8_t bytes[AXLE_FRAME_BYTES + LINK_CHECKSUM_BYTES];
    };
} request;

static struct {
    struct packet_header header;
    union {
        struct message_identity identity;
        struct message_refusal refusal;
        struct {
            struct message_result result;
            int8_t data[AXLE_OUTPUT_TOTAL_BYTES + AXLE_KERNEL_COUNT * sizeof(struct layer_check)];
        };
    };
    uint8_t room_for_checksum[LINK_CHECKSUM_BYTES];
} reply;

static size_t data_length;
static uint32_t tracing_ticks;

static void answer(enum message_code code, size_t length)
{
    reply.header = (struct packet_header){code, request.header.sequence};
    link_send((uint8_t *)&reply, sizeof reply.header + length);
}

static void refuse(enum reason_code reason)
{
    reply.refusal.reason = reason;
    answer(MESSAGE_REFUSAL, sizeof reply.refusal);
}

static void identify(struct board_clock clock)
{
    reply.identity = (struct message_identity){
        .protocol_version = PROTOCOL_VERSION,
        .frame_bytes = AXLE_FRAME_BYTES,
        .output_bytes = AXLE_OUTPUT_TOTAL_BYTES,
        .layer_bytes = sizeof reply.data - AXLE_OUTPUT_TOTAL_BYTES,
        .clock = clock.kind,
        .ticks_per_second = clock.ticks_per_second,
        .board = AXLE_BOARD,
    };
    memcpy(reply.identity.tflite_sha256, AXLE_TFLITE_SHA256, sizeof reply.identity.tflite_sha256);
    answer(MESSAGE_IDENTITY, sizeof reply.identity);
}

static void fill_inputs(void)
{
#if AXLE_HAS_FRONT_END
    static struct front_end work;
    /* A model that the card does not describe gets no input, and so fails the host's check. */
    if (input_sizes[0] == FRONT_WINDOW * FRONT_PLANES)
        axle_front_end_run(&work, request.counts, AXLE_MODEL(input)(arena, 0));
#else
    const uint8_t *from = request.bytes;
    for (int i = 0; i < AXLE_INPUT_COUNT; from += input_sizes[i++])
        memcpy(AXLE_MODEL(input)(arena, i), from, input_sizes[i]);
#endif
}

/* The model calls this after each layer. A small fault often leaves the few outputs unchanged. */
void axle_trace(uint32_t tensor, const int8_t *values, size_t count)
{
    const uint32_t start = board_ticks();
    const struct layer_check check = {tensor, link_crc(0, values, count)};
    if (data_length + sizeof check <= sizeof reply.data) {
        memcpy(reply.data + data_length, &check, sizeof check);
        data_length += sizeof check;
    }
    tracing_ticks += board_ticks() - start;
}

static void run_frame(size_t length)
{
    if (length != AXLE_FRAME_BYTES) {
        refuse(REASON_WRONG_FRAME_SIZE);
        return;
    }
    uint32_t start = board_ticks();
    fill_inputs();
    reply.result = (struct message_result){.front_end_ticks = board_ticks() - start};
    for (int i = 0; i < AXLE_INPUT_COUNT; i++)
        reply.result.input_crc =
            link_crc(reply.result.input_crc, AXLE_MODEL(input)(arena, i), input_sizes[i]);

    data_length = AXLE_OUTPUT_TOTAL_BYTES;
    tracing_ticks = 0;
    start = board_ticks();
    AXLE_MODEL(run)(arena);
    reply.result.model_ticks = board_ticks() - start - tracing_ticks;

    int8_t *to = reply.data;
    for (int i = 0; i < AXLE_OUTPUT_COUNT; to += output_sizes[i++])
        memcpy(to, AXLE_MODEL(output)(arena, i), output_sizes[i]);
    answer(MESSAGE_RESULT, sizeof reply.result + data_length);
}

int main(void)
{
    const struct board_clock clock = board_start();
    struct link_receiver receiver = {.packet = (uint8_t *)&request, .capacity = sizeof request};
    for (int byte; (byte = board_receive()) >= 0;) {
        const size_t length = link_receive(&receiver, (uint8_t)byte);
        if (length < sizeof request.header) continue;
        switch (request.header.code) {
        case MESSAGE_HELLO: identify(clock); break;
        case MESSAGE_RUN: run_frame(length - sizeof request.header); break;
        default: refuse(REASON_UNKNOWN_MESSAGE);
        }
    }
    return 0;
}
