/* The front end and the network together, behind the interface that the meter calls. */
#include "front_end.h"
#include "network.h"

struct whole_frame {
    int8_t arena[NETWORK_ARENA_BYTES];
    int16_t frame[FRONT_CHANNELS * FRONT_WINDOW + 2];
    struct front_end work;
};

#define MODEL_ARENA_BYTES sizeof(struct whole_frame)

void meter_stop(void);

static int8_t *model_input(void *all, int index) { return (int8_t *)((struct whole_frame *)all)->frame; }
static const int8_t *model_output(void *all, int index) { return network_output(all, index); }

static void model_run(void *bytes)
{
    struct whole_frame *all = bytes;
    axle_front_end_run(&all->work, all->frame, network_input(all->arena, 0));
    meter_stop();
    network_run(all->arena);
}
