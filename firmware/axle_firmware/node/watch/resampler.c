#include "resampler.h"

static const int16_t filters[WATCH_PHASES][WATCH_TAPS] = WATCH_FILTERS;

bool resample(struct resampler *state, int16_t sample, int32_t step, int16_t *output)
{
    state->recent[state->place] = state->recent[state->place + WATCH_TAPS] = sample;
    state->place = (state->place + 1) % WATCH_TAPS;
    const bool is_due = state->due < RESAMPLER_UNIT;
    if (is_due) {
        const int16_t *taps = filters[state->due / (RESAMPLER_UNIT / WATCH_PHASES)];
        int32_t sum = 1 << (WATCH_FILTER_BITS - 1);
        for (int i = 0; i < WATCH_TAPS; i++) sum += taps[i] * state->recent[state->place + i];
        sum >>= WATCH_FILTER_BITS;
        *output = (int16_t)(sum > INT16_MAX ? INT16_MAX : sum < -INT16_MAX ? -INT16_MAX : sum);
        state->due += step;
    }
    state->due -= RESAMPLER_UNIT;
    return is_due;
}
