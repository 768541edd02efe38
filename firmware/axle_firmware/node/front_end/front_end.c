#include "front_end.h"

#include "scaling.h"
#include "wavelet.h"

/* A channel's planes. Each place of FACTS holds one figure of the whole window. */
enum { WAVEFORM, FACTS, WHITE, AVERAGED };

static void remove_mean(int32_t *signal, const int16_t *counts)
{
    int32_t sum = 0;
    for (int i = 0; i < FRONT_WINDOW; i++) sum += counts[i];
    const int32_t mean = (int32_t)((int64_t)sum * (1 << FRONT_FRACTION_BITS) >> FRONT_WINDOW_BITS);
    for (int i = 0; i < FRONT_WINDOW; i++)
        signal[i] = counts[i] * (1 << FRONT_FRACTION_BITS) - mean;
}

static void write_waveform(int8_t *plane, const int32_t *values, int32_t rms)
{
    for (int i = 0; i < FRONT_WINDOW; i++)
        plane[i * FRONT_PLANES] = (int8_t)normalise(values[i], rms, FRONT_STEPS_PER_UNIT, INT8_MAX);
}

static void write_fact(int8_t *planes, int first, int every, int64_t value, int centre, int shift)
{
    const int32_t steps = clamp((octaves(value > 0 ? value : 1) - centre) >> shift, INT8_MAX);
    for (int i = first; i < FRONT_WINDOW; i += every) planes[i * FRONT_PLANES + FACTS] = (int8_t)steps;
}

#if FRONT_HAS_RHYTHM
static void add_rhythm(struct front_end *work, int32_t rms, const int16_t *expected, int8_t *planes)
{
    for (int i = 0; i < FRONT_WINDOW; i++)
        work->narrow[i] = (int16_t)normalise(work->signal[i], rms, FRONT_FINE_STEPS, INT16_MAX);
    rhythm_whiten(work->narrow, work->signal);
    const int32_t unpredicted = root_mean_square(work->signal);
    write_waveform(planes + WHITE, work->signal, unpredicted);

    for (int i = 0; i < FRONT_WINDOW; i++) work->narrow[i] = planes[i * FRONT_PLANES + WHITE];
    const struct period period = rhythm_find_period(work->narrow, expected, &work->search);
    rhythm_average(work->narrow, period.length, work->signal, &work->averaging);
    write_waveform(planes + AVERAGED, work->signal, root_mean_square(work->signal));

    write_fact(planes, 1, 4, unpredicted, FRONT_WHITENESS);
    write_fact(planes, 2, 4, period.length, FRONT_PERIOD);
    write_fact(planes, 3, 4, period.score >> FRONT_PERIOD_BITS, FRONT_COHERENCE);
}
#endif

void axle_front_end_run(struct front_end *work, const int16_t *frame, int8_t *input)
{
    const int32_t quietest = FRONT_QUIETEST_COUNTS << FRONT_FRACTION_BITS;
    for (int channel = 0; channel < FRONT_CHANNELS; channel++) {
        int8_t *const planes = input + channel * (FRONT_PLANES / FRONT_CHANNELS);
        remove_mean(work->signal, frame + channel * FRONT_WINDOW);
        if (FRONT_LEVELS) wavelet_denoise(work->signal, work->wrapped);
        int32_t rms = root_mean_square(work->signal);
        if (rms < quietest) rms = quietest;
        write_waveform(planes + WAVEFORM, work->signal, rms);
        write_fact(planes, 0, 1, rms, FRONT_LEVEL);
#if FRONT_HAS_RHYTHM
        add_rhythm(work, rms, frame + FRONT_CHANNELS * FRONT_WINDOW, planes);
#endif
    }
}
