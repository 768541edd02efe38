#include "wavelet.h"

#include <stdlib.h>

#include "scaling.h"

enum { LEAD = FRONT_TAPS / 2 - 1, HALF_TAP = 1 << (FRONT_TAP_BITS - 1) };

static const int32_t low_pass[FRONT_TAPS] = FRONT_LOW_PASS;
static const int32_t high_pass[FRONT_TAPS] = FRONT_HIGH_PASS;

struct bands {
    int32_t *signal, *wrapped;
};

/* Splits the first `length` values, taken as periodic, into an approximation and then details. */
static void analyse(const struct bands *work, int length)
{
    for (int i = 0; i < length + 2 * LEAD; i++)
        work->wrapped[i] = work->signal[(i - LEAD) & (length - 1)];
    for (int i = 0; i < length / 2; i++) {
        const int32_t *window = work->wrapped + 2 * i;
        int64_t low = HALF_TAP, high = HALF_TAP;
        for (int tap = 0; tap < FRONT_TAPS; tap++) {
            low += (int64_t)window[tap] * low_pass[tap];
            high += (int64_t)window[tap] * high_pass[tap];
        }
        work->signal[i] = (int32_t)(low >> FRONT_TAP_BITS);
        work->signal[length / 2 + i] = (int32_t)(high >> FRONT_TAP_BITS);
    }
}

/* The inverse of analyse(), with the details shrunk by `threshold`. */
static void synthesise(const struct bands *work, int length, int32_t threshold)
{
    const int half = length / 2;
    for (int i = 0; i < half + LEAD; i++) {
        const int from = (i - LEAD) & (half - 1);
        const int32_t detail = work->signal[half + from];
        work->wrapped[2 * i] = work->signal[from];
        work->wrapped[2 * i + 1] = detail - clamp(detail, threshold);
    }
    for (int i = 0; i < length; i += 2) {
        const int32_t *bands = work->wrapped + i;
        int64_t even = HALF_TAP, odd = HALF_TAP;
        for (int tap = FRONT_TAPS - 2; tap >= 0; tap -= 2, bands += 2) {
            even += (int64_t)bands[0] * low_pass[tap];
            even += (int64_t)bands[1] * high_pass[tap];
            odd += (int64_t)bands[0] * low_pass[tap + 1];
            odd += (int64_t)bands[1] * high_pass[tap + 1];
        }
        work->signal[(i - LEAD) & (length - 1)] = (int32_t)(even >> FRONT_TAP_BITS);
        work->signal[(i + 1 - LEAD) & (length - 1)] = (int32_t)(odd >> FRONT_TAP_BITS);
    }
}

/* Found bit by bit, which needs no copy to sort and has no bad case. */
static int32_t median_magnitude(const int32_t *values, int count)
{
    int32_t all_bits = 0, bit = 1, median = 0;
    for (int i = 0; i < count; i++) all_bits |= abs(values[i]);
    while (bit <= all_bits / 2) bit *= 2;
    for (; bit; bit /= 2) {
        int smaller = 0;
        for (int i = 0; i < count; i++) smaller += abs(values[i]) < median + bit;
        if (smaller <= count / 2) median += bit;
    }
    return median;
}

void wavelet_denoise(int32_t *signal, int32_t *scratch)
{
    const struct bands work = {signal, scratch};
    for (int level = 0; level < FRONT_LEVELS; level++) analyse(&work, FRONT_WINDOW >> level);
    const int32_t median = median_magnitude(signal + FRONT_WINDOW / 2, FRONT_WINDOW / 2);
    for (int level = FRONT_LEVELS - 1; level >= 0; level--)
        synthesise(&work, FRONT_WINDOW >> level, median * FRONT_THRESHOLD_EIGHTHS / 8);
}
