#include "rhythm.h"

#include <string.h>

#include "scaling.h"

#ifdef __ARM_FEATURE_SIMD32
#include <arm_acle.h>
#endif

#if FRONT_HAS_RHYTHM

enum {
    PHASE_LEAD = FRONT_PHASE_TAPS / 2 - 1,
    LAGS = FRONT_LONGEST_PERIOD + FRONT_PHASE_TAPS,
    LAG_GROUP = 4,
};

static const int32_t phase_filters[FRONT_PHASES][FRONT_PHASE_TAPS] = FRONT_PHASE_FILTERS;

#ifdef __ARM_FEATURE_SIMD32
typedef int16x2_t pair __attribute__((may_alias));
#endif

/* The correlations at `lag`, which is even, and at the next LAG_GROUP - 1 lags. */
static void correlate(const int16_t *values, int lag, int32_t *sums)
{
    int done = 0;
    memset(sums, 0, LAG_GROUP * sizeof *sums);
#ifdef __ARM_FEATURE_SIMD32
    /* Two loads feed eight products. An odd lag takes its pair from two neighbours. */
    const pair *earlier = (const pair *)values, *later = (const pair *)(values + lag);
    int32_t sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
    int16x2_t near = *later++, middle = *later++;
    int16x2_t near_odd = (near & 0xFFFF0000) | (middle & 0xFFFF);
    for (; done + 16 + lag + LAG_GROUP <= FRONT_WINDOW; done += 16) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            const int16x2_t first = *earlier++, far = *later++;
            int16x2_t middle_odd;
            __asm__("pkhtb %0, %1, %2" : "=r"(middle_odd) : "r"(middle), "r"(far));
            sum0 = __smlad(first, near, sum0);
            sum1 = __smladx(first, near_odd, sum1);
            sum2 = __smlad(first, middle, sum2);
            sum3 = __smladx(first, middle_odd, sum3);
            near = middle, middle = far, near_odd = middle_odd;
        }
    }
    sums[0] = sum0, sums[1] = sum1, sums[2] = sum2, sums[3] = sum3;
#endif
    for (int next = 0; next < LAG_GROUP; next++)
        for (int i = done; i + lag + next < FRONT_WINDOW; i++)
            sums[next] += values[i] * values[i + lag + next];
}

static int32_t reflect(int32_t tap, int32_t opposite, int64_t reflection)
{
    const int64_t half = 1 << (FRONT_PREDICTOR_BITS - 1);
    const int32_t change = (int32_t)((reflection * opposite + half) >> FRONT_PREDICTOR_BITS);
    return clamp(tap + change, FRONT_LARGEST_TAP);
}

/* Levinson's recursion. */
static void fit_predictor(const int16_t *fine, int32_t *taps)
{
    const int32_t one = 1 << FRONT_PREDICTOR_BITS;
    int32_t lagged[FRONT_ORDER + LAG_GROUP];
    for (int lag = 0; lag <= FRONT_ORDER; lag += LAG_GROUP) correlate(fine, lag, lagged + lag);
    for (int lag = 0; lag <= FRONT_ORDER; lag++) taps[lag] = lag ? 0 : one;
    int64_t error = lagged[0] + (lagged[0] >> FRONT_NOISE_FLOOR_BITS) + 1;
    for (int step = 1; step <= FRONT_ORDER; step++) {
        int64_t miss = 0;
        for (int i = 0; i < step; i++) miss += (int64_t)taps[i] * lagged[step - i];
        int64_t reflection = -miss / error;
        reflection = reflection >= one ? one - 1 : reflection <= -one ? 1 - one : reflection;
        for (int low = 0, high = step; low <= high; low++, high--) {
            const int32_t first = taps[low], last = taps[high];
            taps[low] = reflect(first, last, reflection);
            taps[high] = reflect(last, first, reflection);
        }
        error -= error * (reflection * reflection >> FRONT_PREDICTOR_BITS) >> FRONT_PREDICTOR_BITS;
        if (error < 1) error = 1;
    }
}

void rhythm_whiten(const int16_t *fine, int32_t *residual)
{
    int32_t taps[FRONT_ORDER + 1];
    fit_predictor(fine, taps);
    memset(residual, 0, FRONT_ORDER * sizeof *residual);
    for (int i = FRONT_ORDER; i < FRONT_WINDOW; i++) {
        int64_t sum = 0;
#pragma GCC unroll 33
        for (int lag = 0; lag <= FRONT_ORDER; lag++) sum += (int64_t)taps[lag] * fine[i - lag];
        sum >>= FRONT_PREDICTOR_BITS - FRONT_RESIDUAL_BITS;
        residual[i] = clamp(sum, FRONT_LARGEST_RESIDUAL);
    }
}

/* A delay in FRONT_PHASES to the sample. */
static int delay_of(int32_t period, int revolutions)
{
    return (period * revolutions * FRONT_PHASES + (1 << (FRONT_PERIOD_BITS - 1))) >>
           FRONT_PERIOD_BITS;
}

static int32_t correlation_at(const int32_t *lagged, unsigned delay)
{
    const int32_t *near = lagged + delay / FRONT_PHASES - PHASE_LEAD;
    int64_t total = 0;
#pragma GCC unroll 6
    for (int tap = 0; tap < FRONT_PHASE_TAPS; tap++)
        total += (int64_t)phase_filters[delay % FRONT_PHASES][tap] * near[tap];
    return (int32_t)(total >> FRONT_PHASE_BITS);
}

struct period rhythm_find_period(const int16_t *white, const int16_t *expected, int32_t *scratch)
{
    enum { LONGEST = FRONT_LONGEST_PERIOD << FRONT_PERIOD_BITS };
    int32_t *const lagged = scratch, *const between = scratch + LAGS;
    for (int lag = (FRONT_SHORTEST_PERIOD - PHASE_LEAD) & ~1; lag < LAGS; lag += LAG_GROUP)
        correlate(white, lag, lagged + lag);
    for (int delay = FRONT_SHORTEST_PERIOD * FRONT_PHASES;
         delay <= FRONT_LONGEST_PERIOD * FRONT_PHASES; delay++)
        between[delay] = correlation_at(lagged, delay);

    struct period best = {FRONT_SHORTEST_PERIOD << FRONT_PERIOD_BITS, 1};
    int best_favour = 1;
    for (int32_t period = best.length; period <= LONGEST;) {
        int32_t total = 0, overlap = 0;
        for (int revolutions = LONGEST / period; revolutions; revolutions--) {
            const unsigned delay = delay_of(period, revolutions);
            total += between[delay];
            overlap += FRONT_WINDOW - delay / FRONT_PHASES;
        }
        const int32_t samples = period >> FRONT_PERIOD_BITS;
        const int favour =
            expected[0] <= samples && samples <= expected[1] ? FRONT_EXPECTED_FAVOUR : 1;
        const int64_t favoured = (int64_t)total * total * favour;
        if (total > 0 && favoured > (best.score + 1) * overlap) {
            best = (struct period){period, favoured / overlap};
            best_favour = favour;
        }
        const int32_t step = period / (2 * FRONT_LONGEST_PERIOD);
        period += step ? step : 1;
    }
    best.score /= best_favour;
    return best;
}

void rhythm_average(const int16_t *white, int32_t period, int32_t *mean, uint8_t *counts)
{
    for (int i = 0; i < FRONT_WINDOW; i++) mean[i] = white[i] * (1 << FRONT_PHASE_BITS);
    memset(counts, 1, FRONT_WINDOW);
    const int fitting = (FRONT_REACH << FRONT_PERIOD_BITS) / period, most = fitting ? fitting : 1;
    for (int revolutions = -most; revolutions <= most; revolutions++) {
        if (revolutions == 0) continue;
        const int delay =
            revolutions < 0 ? -delay_of(period, -revolutions) : delay_of(period, revolutions);
        const int phase = delay & (FRONT_PHASES - 1);
        const int first = (delay - phase) / FRONT_PHASES - PHASE_LEAD;
        const int stop = FRONT_WINDOW - first - FRONT_PHASE_TAPS + 1;
        int32_t taps[FRONT_PHASE_TAPS];
        memcpy(taps, phase_filters[phase], sizeof taps);
        for (int i = first < 0 ? -first : 0; i < stop && i < FRONT_WINDOW; i++) {
            int32_t sum = mean[i];
#pragma GCC unroll 6
            for (int tap = 0; tap < FRONT_PHASE_TAPS; tap++)
                sum += taps[tap] * white[i + first + tap];
            mean[i] = sum;
            counts[i]++;
        }
    }
    for (int i = 0; i < FRONT_WINDOW; i++) mean[i] /= counts[i];
}

#endif
