/* The node: it runs each frame that the host sends through the front end and the model. */
#include <string.h>

#include "board.h"
#include "link.h"
#include "protocol.h"
#include "settings.h"

#if NODE_HAS_FRONT_END
#include "front_end.h"
#endif

static const size_t input_sizes[] = NODE_INPUT_SIZES, output_sizes[] = NODE_OUTPUT_SIZES;

static _Alignas(16) int8_t arena[NODE_ARENA_BYTES];

static struct {
    struct packet_header header;
    union {
        int16_t counts[NODE_FRAME_BYTES / 2 + 1];
        uint8_t bytes[NODE_FRAME_BYTES + LINK_CHECKSUM_BYTES];
    };
} request;

static struct {
    struct packet_header header;
    union {
        struct message_identity identity;
        struct message_refusal refusal;
        struct {
            struct message_result result;
            int8_t outputs[NODE_OUTPUT_TOTAL_BYTES];
        };
    };
    uint8_t room_for_checksum[LINK_CHECKSUM_BYTES];
} reply;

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
        .frame_bytes = NODE_FRAME_BYTES,
        .output_bytes = NODE_OUTPUT_TOTAL_BYTES,
        .clock = clock.kind,
        .ticks_per_second = clock.ticks_per_second,
        .board = NODE_BOARD,
    };
    memcpy(reply.identity.tflite_sha256, NODE_TFLITE_SHA256, sizeof reply.identity.tflite_sha256);
    answer(MESSAGE_IDENTITY, sizeof reply.identity);
}

static void fill_inputs(void)
{
#if NODE_HAS_FRONT_END
    static struct front_end work;
    /* A model that the card does not describe gets no input, and so fails the host's check. */
    if (input_sizes[0] == FRONT_WINDOW * FRONT_PLANES)
        front_end_run(&work, request.counts, NODE_MODEL(input)(arena, 0));
#else
    const uint8_t *from = request.bytes;
    for (int i = 0; i < NODE_INPUT_COUNT; from += input_sizes[i++])
        memcpy(NODE_MODEL(input)(arena, i), from, input_sizes[i]);
#endif
}

static void run_frame(void)
{
    uint32_t start = board_ticks();
    fill_inputs();
    reply.result = (struct message_result){.front_end_ticks = board_ticks() - start};
    for (int i = 0; i < NODE_INPUT_COUNT; i++)
        reply.result.input_crc =
            link_crc(reply.result.input_crc, NODE_MODEL(input)(arena, i), input_sizes[i]);

    start = board_ticks();
    NODE_MODEL(run)(arena);
    reply.result.model_ticks = board_ticks() - start;

    int8_t *to = reply.outputs;
    for (int i = 0; i < NODE_OUTPUT_COUNT; to += output_sizes[i++])
        memcpy(to, NODE_MODEL(output)(arena, i), output_sizes[i]);
    answer(MESSAGE_RESULT, sizeof reply.result + sizeof reply.outputs);
}

int main(void)
{
    const struct board_clock clock = board_start();
    struct link_receiver receiver = {.packet = (uint8_t *)&request, .capacity = sizeof request};
    for (int byte; (byte = board_receive()) >= 0;) {
        const size_t length = link_receive(&receiver, (uint8_t)byte);
        if (length < sizeof request.header) continue;
        if (request.header.code == MESSAGE_HELLO) identify(clock);
        else if (request.header.code != MESSAGE_RUN) refuse(REASON_UNKNOWN_MESSAGE);
        else if (length != sizeof request.header + NODE_FRAME_BYTES) refuse(REASON_WRONG_FRAME_SIZE);
        else run_frame();
    }
    return 0;
}
