/* The node: it watches its sensors, and answers the host. */
#include <string.h>

#include "board.h"
#include "inference.h"
#include "watch/watch.h"

enum { BYTES_BETWEEN_LOOKS = 256 }; /* so that a chattering line cannot starve the watch */

static struct {
    struct packet_header header;
    union {
        struct message_start start;
        struct message_configure configure;
        struct message_speed speed;
        struct message_fetch fetch;
        struct {
            struct message_load load;
            uint8_t chunk[CHUNK_BYTES];
        };
    };
    uint8_t room_for_checksum[LINK_CHECKSUM_BYTES];
} request;

static struct {
    struct packet_header header;
    union {
        struct message_identity identity;
        struct message_refusal refusal;
        struct message_loaded loaded;
        struct message_status status;
        uint8_t bytes[CHUNK_BYTES];
    };
    uint8_t room_for_checksum[LINK_CHECKSUM_BYTES];
} reply;

static struct board_facts board;
static volatile uint32_t uptime_s;

static int32_t host_frame[AXLE_FRAME_BYTES / 4 + 1];
static uint32_t next_chunk, loaded_bytes; /* no chunk has the number 0 */

void node_beat(void)
{
    static int beats;
    if (++beats == BEATS_PER_SECOND) beats = 0, uptime_s++;
    watch_beat();
}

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

static void identify(void)
{
    reply.identity = (struct message_identity){
        .protocol_version = PROTOCOL_VERSION,
        .frame_bytes = AXLE_FRAME_BYTES,
        .output_bytes = AXLE_OUTPUT_TOTAL_BYTES,
        .layer_bytes = AXLE_KERNEL_COUNT * sizeof(struct layer_check),
        .clock = board.clock,
        .ticks_per_second = board.ticks_per_second,
        .board = AXLE_BOARD,
        .watches_for = AXLE_WATCHES_FOR,
        .flash_bytes = board.flash_bytes,
        .ram_bytes = board.ram_bytes,
    };
    memcpy(reply.identity.tflite_sha256, AXLE_TFLITE_SHA256, sizeof reply.identity.tflite_sha256);
    memcpy(reply.identity.firmware_sha256, AXLE_FIRMWARE_SHA256, sizeof reply.identity.tflite_sha256);
    answer(MESSAGE_IDENTITY, sizeof reply.identity);
}

static void report(void)
{
    reply.status = (struct message_status){
        .uptime_s = uptime_s,
        .reset = board.reset,
        .fault_address = board.fault_address,
        .fault_status = board.fault_status,
        .stack_headroom = board_stack_headroom(),
    };
    watch_report(&reply.status);
    answer(MESSAGE_STATUS, sizeof reply.status);
}

static void acknowledge(void)
{
    reply.loaded.next = next_chunk;
    answer(MESSAGE_LOADED, sizeof reply.loaded);
}

/* Chunks are taken only in order, and the last of a frame runs it. */
static void load(size_t count)
{
    const bool is_due = next_chunk && request.load.number == next_chunk;
    const size_t left = AXLE_FRAME_BYTES - loaded_bytes;
    if (is_due && count != (left < CHUNK_BYTES ? left : CHUNK_BYTES)) {
        refuse(REASON_WRONG_SIZE);
        return;
    }
    if (is_due) {
        memcpy((uint8_t *)host_frame + loaded_bytes, request.chunk, count);
        loaded_bytes += count;
        next_chunk++;
    }
    if (loaded_bytes < AXLE_FRAME_BYTES) {
        acknowledge();
        return;
    }
    loaded_bytes = 0;
    struct inference *const done = infer(host_frame, -1, true);
    done->header = (struct packet_header){MESSAGE_RESULT, request.header.sequence};
    link_send((uint8_t *)done, offsetof(struct inference, layers) + done->layer_bytes);
}

static void fetch(void)
{
    size_t count = CHUNK_BYTES;
    const enum reason_code reason = watch_fetch(request.fetch.offset, reply.bytes, &count);
    if (reason) refuse(reason);
    else answer(MESSAGE_SAMPLES, count);
}

static void report_unless(enum reason_code reason)
{
    if (reason) refuse(reason);
    else report();
}

static void serve(size_t length)
{
    static const uint8_t field_bytes[] = MESSAGE_QUESTION_BYTES;
    const uint16_t code = request.header.code;
    if (code < sizeof field_bytes && length < field_bytes[code]) {
        refuse(REASON_WRONG_SIZE);
        return;
    }
    switch (code) {
    case MESSAGE_HELLO: identify(); break;
    case MESSAGE_START: next_chunk = request.start.number, loaded_bytes = 0, acknowledge(); break;
    case MESSAGE_LOAD: load(length - sizeof request.load); break;
    case MESSAGE_POLL: report(); break;
    case MESSAGE_CONFIGURE: report_unless(watch_configure(&request.configure)); break;
    case MESSAGE_SPEED: report_unless(watch_take_speed(request.speed.kmh)); break;
    case MESSAGE_CLEAR: report_unless(watch_clear_alarm()); break;
    case MESSAGE_FETCH: fetch(); break;
    default: refuse(REASON_UNKNOWN_MESSAGE);
    }
}

int main(void)
{
    struct link_receiver receiver = {.packet = (uint8_t *)&request, .capacity = sizeof request};
    board = board_start();
    watch_start();
    for (int byte = 0; byte != BOARD_CLOSED; board_rest(byte == BOARD_NOTHING)) {
        for (int count = 0; count < BYTES_BETWEEN_LOOKS && (byte = board_receive()) >= 0; count++) {
            const size_t length = link_receive(&receiver, (uint8_t)byte);
            if (length < sizeof request.header) continue;
            serve(length - sizeof request.header);
            break;
        }
        watch_look();
    }
    return 0;
}
