#include "sampler.h"

#include <stdatomic.h>
#include <string.h>

#include "adxl372.h"
#include "resampler.h"

enum {
    RING = FRONT_WINDOW * 3 / 2, /* the main loop may be half a window late */
    STEP = (int64_t)RESAMPLER_UNIT * WATCH_SENSOR_HZ / FRONT_RATE_HZ,
    WINDOW_BEATS = FRONT_WINDOW * BEATS_PER_SECOND / FRONT_RATE_HZ,
    SILENT_BEATS = BEATS_PER_SECOND / 10,
    SETTLING_BEATS = WATCH_SENSORS > 1 ? 2 * BEATS_PER_SECOND : 4, /* two clocks must lock */
    STUCK_SAMPLES = FRONT_WINDOW / 4,
    CLIPPED = INT16_MIN, /* stands for a sample, since the filter never gives it */
};

struct sensor {
    struct resampler axes[WATCH_AXES];
    int32_t step;
    uint32_t outputs; /* since its start, while settling too */
    int quiet_beats, place;
    bool has_clipped;
    volatile uint32_t written;
};

static struct {
    struct sensor sensors[WATCH_SENSORS];
    int beats, absent_beats; /* `beats` stops once they have settled */
    int32_t clock_error;     /* of the right sensor against the left */
    int place;
    volatile uint32_t taken;
} run;

static int16_t rings[FRONT_CHANNELS][RING];
static volatile uint32_t clipped_samples;
static volatile int beats_until_report; /* trouble that recurs costs a window only as time passes */

/* Once the interrupt sets this it touches nothing, until the main loop has begun a new run. */
static volatile enum sensor_code trouble;

static void take_set(int index, const int16_t *set)
{
    struct sensor *const sensor = &run.sensors[index];
    int16_t outputs[WATCH_AXES];
    bool is_due = false;
    for (int axis = 0; axis < WATCH_AXES; axis++) {
        if (set[axis] >= ADXL372_FULL_SCALE || set[axis] <= -ADXL372_FULL_SCALE)
            sensor->has_clipped = true, clipped_samples++;
        is_due = resample(&sensor->axes[axis], set[axis], sensor->step, &outputs[axis]);
    }
    sensor->outputs += is_due;
    if (!is_due || run.beats < SETTLING_BEATS) return;
    if (sensor->written - run.taken == RING) {
        trouble = SENSOR_LATE;
        return;
    }
    for (int axis = 0; axis < WATCH_AXES; axis++) /* a frame has the vertical channel first */
        rings[(index + 1) * WATCH_AXES - 1 - axis][sensor->place] =
            sensor->has_clipped ? CLIPPED : outputs[axis];
    sensor->has_clipped = false;
    sensor->place = (sensor->place + 1) % RING;
    sensor->written++;
}

/* Each sensor has its own clock. The right one's samples are stretched to keep the left one's. */
static void lock_clocks(void)
{
    struct sensor *const right = &run.sensors[WATCH_SENSORS - 1];
    const int32_t ahead = (int32_t)(right->outputs - run.sensors[0].outputs);
    run.clock_error += ahead * (STEP / 8192);
    const int32_t change = run.clock_error + ahead * (STEP / 160);
    if (change < -STEP / 3 || change > STEP / 3) trouble = SENSOR_DRIFTING;
    else right->step = STEP + change;
}

static bool reset_sensors(void)
{
    for (int index = 0; index < WATCH_SENSORS; index++)
        if (!adxl372_reset(index)) return false;
    return true;
}

void sampler_beat(void)
{
    if (beats_until_report) beats_until_report--;
    if (trouble) return;
    if (run.beats == 0) {
        if (reset_sensors()) run.beats++;
        else if (++run.absent_beats == WINDOW_BEATS) trouble = SENSOR_ABSENT;
        return;
    }
    for (int index = 0; index < WATCH_SENSORS; index++) {
        struct sensor *const sensor = &run.sensors[index];
        if (run.beats == 1) {
            adxl372_start(index);
            sensor->step = STEP;
            /* Only differences count. They start near the wrap, so that every test sees it. */
            sensor->outputs = sensor->written = run.taken = UINT32_MAX - 2 * FRONT_WINDOW;
            continue;
        }
        const int sets = adxl372_drain(index, take_set);
        sensor->quiet_beats = sets ? 0 : sensor->quiet_beats + 1;
        if (sets < 0) trouble = (enum sensor_code)-sets;
        if (sensor->quiet_beats == SILENT_BEATS) trouble = SENSOR_SILENT;
    }
    if (!trouble && !run.sensors[0].quiet_beats && !run.sensors[WATCH_SENSORS - 1].quiet_beats)
        lock_clocks();
    run.beats += run.beats < SETTLING_BEATS;
}

static enum sensor_code copy_channel(int16_t *to, const int16_t *ring)
{
    enum sensor_code state = SENSOR_SOUND;
    for (int i = 0, same = 0; i < FRONT_WINDOW; i++) {
        to[i] = ring[(run.place + i) % RING];
        same = i && to[i] == to[i - 1] ? same + 1 : 0;
        if (to[i] == CLIPPED) return SENSOR_CLIPPING;
        if (same == STUCK_SAMPLES) state = SENSOR_STUCK;
    }
    return state;
}

bool sampler_take(int16_t *frame, enum sensor_code *state)
{
    if (trouble) {
        *state = trouble;
        memset(&run, 0, sizeof run);
        atomic_signal_fence(memory_order_seq_cst);
        trouble = SENSOR_SOUND;
        if (beats_until_report) return false;
        beats_until_report = WINDOW_BEATS;
        return true;
    }
    const uint32_t taken = run.taken;
    for (int index = 0; index < WATCH_SENSORS; index++)
        if (run.sensors[index].written - taken < FRONT_WINDOW || taken != run.taken) return false;
    atomic_signal_fence(memory_order_seq_cst);
    *state = SENSOR_SOUND;
    for (int channel = 0; channel < FRONT_CHANNELS && !*state; channel++)
        *state = copy_channel(frame + channel * FRONT_WINDOW, rings[channel]);
    run.place = (run.place + FRONT_WINDOW) % RING;
    atomic_signal_fence(memory_order_seq_cst);
    run.taken = taken + FRONT_WINDOW;
    return true;
}

uint32_t sampler_clipped_samples(void) { return clipped_samples; }
