#include "inference.h"

#include <string.h>

#include "board.h"

#if AXLE_HAS_FRONT_END
#include "front_end/front_end.h"
#if AXLE_WATCHES
#include "watch/screening.h"
#endif

static union {
    struct front_end front_end;
#if AXLE_WATCHES
    struct screening screening;
#endif
} work;
#endif

static const size_t input_sizes[] = AXLE_INPUT_SIZES, output_sizes[] = AXLE_OUTPUT_SIZES;

static _Alignas(16) int8_t arena[AXLE_ARENA_BYTES];
static struct inference answer;
static bool checking;
static uint32_t lap_start;

static uint32_t lap(void)
{
    const uint32_t start = lap_start;
    lap_start = board_ticks();
    return lap_start - start;
}

/* The model calls this after each layer. A small fault often leaves the few outputs unchanged. */
void axle_trace(uint32_t tensor, const int8_t *values, size_t count)
{
    struct layer_check check = {.tensor = tensor, .ticks = lap()};
    answer.result.model_ticks += check.ticks;
    if (!checking || answer.layer_bytes + sizeof check > sizeof answer.layers) return;
    check.crc = link_crc(0, values, count);
    memcpy(answer.layers + answer.layer_bytes, &check, sizeof check);
    answer.layer_bytes += sizeof check;
    lap();
}

static void fill_inputs(const void *frame)
{
#if AXLE_HAS_FRONT_END
    /* A model that the card does not describe gets no input, and so fails the host's check. */
    if (input_sizes[0] == FRONT_WINDOW * FRONT_PLANES)
        axle_front_end_run(&work.front_end, frame, AXLE_MODEL(input)(arena, 0));
#else
    const uint8_t *from = frame;
    for (int i = 0; i < AXLE_INPUT_COUNT; from += input_sizes[i++])
        memcpy(AXLE_MODEL(input)(arena, i), from, input_sizes[i]);
#endif
}

struct inference *infer(const void *frame, float speed_kmh, bool checked)
{
    struct message_result *const result = &answer.result;
    *result = (struct message_result){0};
    answer.layer_bytes = 0;
    checking = checked;

    lap();
#if AXLE_WATCHES
    answer.doubt = screen(&work.screening, frame, speed_kmh);
    result->screening_ticks = lap();
#else
    (void)speed_kmh;
#endif
    fill_inputs(frame);
    result->front_end_ticks = lap();
    for (int i = 0; checked && i < AXLE_INPUT_COUNT; i++)
        result->input_crc = link_crc(result->input_crc, AXLE_MODEL(input)(arena, i), input_sizes[i]);

    lap();
    AXLE_MODEL(run)(arena);
    result->model_ticks += lap();

    int8_t *to = answer.outputs;
    for (int i = 0; i < AXLE_OUTPUT_COUNT; to += output_sizes[i++])
        memcpy(to, AXLE_MODEL(output)(arena, i), output_sizes[i]);
    return &answer;
}
