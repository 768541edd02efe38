#include "rhythm.h"

#include <string.h>

#include "scaling.h"

#if FRONT_HAS_RHYTHM

enum { PHASE_LEAD = FRONT_PHASE_TAPS / 2 - 1, LAG_GROUP = 4 };

static const int32_t phase_filters[FRONT_PHASES][FRONT_PHASE_TAPS] = FRONT_PHASE_FILTERS;

/* The correlations at `lag` and at the next LAG_GROUP - 1 lags, which share their loads. */
static void correlate(const int16_t *values, int lag, int32_t *results)
{
    const int16_t *const later = values + lag;
    int32_t sums[LAG_GROUP] = {0}, earlier[LAG_GROUP] = {0};
#pragma GCC unroll 4
    for (int i = 0; i < FRONT_WINDOW - lag; i++) {
        earlier[3] = earlier[2], earlier[2] = earlier[1], earlier[1] = earlier[0];
        earlier[0] = values[i];
#pragma GCC unroll 4
        for (int next = 0; next < LAG_GROUP; next++) sums[next] += earlier[next] * later[i];
    }
    memcpy(results, sums, sizeof sums);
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

static int32_t correlation_at(const int32_t *near, const int32_t *filter)
{
    int64_t total = 0;
#pragma GCC unroll 6
    for (int tap = 0; tap < FRONT_PHASE_TAPS; tap++) total += (int64_t)filter[tap] * near[tap];
    return (int32_t)(total >> FRONT_PHASE_BITS);
}

/* How many products the correlations at a period's multiples have between them. */
static int32_t overlap_of(int32_t period, int revolutions)
{
    int32_t overlap = 0;
    for (; revolutions; revolutions--)
        overlap += FRONT_WINDOW - delay_of(period, revolutions) / FRONT_PHASES;
    return overlap;
}

/* Quicker, and never more. */
static int32_t least_overlap(int32_t period, int revolutions)
{
    const int32_t mean_delay = period * (revolutions + 1) >> (FRONT_PERIOD_BITS + 1);
    return revolutions * (FRONT_WINDOW - mean_delay - 2);
}

struct period rhythm_find_period(const int16_t *white, const int16_t *expected,
                                 struct period_search *work)
{
    enum { LONGEST = FRONT_LONGEST_PERIOD << FRONT_PERIOD_BITS };
    int32_t *const lagged = work->lagged, *const between = work->between;
    autocorrelate(white, RHYTHM_LAGS, lagged, work->spectrum);
    for (int lag = FRONT_SHORTEST_PERIOD; lag <= FRONT_LONGEST_PERIOD; lag++) {
#pragma GCC unroll 4
        for (int phase = 0; phase < FRONT_PHASES; phase++)
            between[lag * FRONT_PHASES + phase] =
                correlation_at(lagged + lag - PHASE_LEAD, phase_filters[phase]);
    }

    struct period best = {FRONT_SHORTEST_PERIOD << FRONT_PERIOD_BITS, 1};
    int best_favour = 1, revolutions = LONGEST / best.length;
    for (int32_t period = best.length; period <= LONGEST;) {
        if (period * revolutions > LONGEST) revolutions--;
        int32_t total = 0;
#pragma GCC unroll 4
        for (int turn = 1; turn <= revolutions; turn++) total += between[delay_of(period, turn)];
        const int32_t samples = period >> FRONT_PERIOD_BITS;
        const int favour =
            expected[0] <= samples && samples <= expected[1] ? FRONT_EXPECTED_FAVOUR : 1;
        const int64_t favoured = total > 0 ? (int64_t)total * total * favour : 0;
        if (favoured && favoured > best.score * least_overlap(period, revolutions)) {
            const int32_t overlap = overlap_of(period, revolutions);
            if (favoured > (best.score + 1) * overlap) {
                best = (struct period){period, favoured / overlap};
                best_favour = favour;
            }
        }
        const int32_t step = period / (2 * FRONT_LONGEST_PERIOD);
        period += step ? step : 1;
    }
    best.score /= best_favour;
    return best;
}

enum { DELAYED = FRONT_WINDOW - FRONT_PHASE_TAPS + 1 }; /* the samples that a filter can give */

static void delay_by_phase(const int16_t *white, int phase, int32_t *delayed)
{
    int32_t taps[FRONT_PHASE_TAPS];
    memcpy(taps, phase_filters[phase], sizeof taps);
    for (int i = 0; i < DELAYED; i++) {
        int32_t sum = 0;
#pragma GCC unroll 6
        for (int tap = 0; tap < FRONT_PHASE_TAPS; tap++) sum += taps[tap] * white[i + tap];
        delayed[i] = sum;
    }
}

void rhythm_average(const int16_t *white, int32_t period, int32_t *mean, struct averaging *work)
{
    for (int i = 0; i < FRONT_WINDOW; i++) mean[i] = white[i] * (1 << FRONT_PHASE_BITS);
    memset(work->joining, 0, sizeof work->joining);
    const int fitting = (FRONT_REACH << FRONT_PERIOD_BITS) / period, most = fitting ? fitting : 1;
    for (int phase = 0; phase < FRONT_PHASES; phase++) {
        int filtered = 0;
        for (int turns = -most; turns <= most; turns++) {
            const int delay = turns < 0 ? -delay_of(period, -turns) : delay_of(period, turns);
            const int first = (delay - phase) / FRONT_PHASES - PHASE_LEAD;
            const int start = first < 0 ? -first : 0;
            const int stop = DELAYED - first < FRONT_WINDOW ? DELAYED - first : FRONT_WINDOW;
            if (!turns || (delay & (FRONT_PHASES - 1)) != phase || start >= stop) continue;
            if (!filtered++) delay_by_phase(white, phase, work->delayed);
#pragma GCC unroll 8
            for (int i = start; i < stop; i++) mean[i] += work->delayed[i + first];
            work->joining[start]++, work->joining[stop]--;
        }
    }
    for (int i = 0, count = 1; i < FRONT_WINDOW; i++) mean[i] /= count += work->joining[i];
}

#endif
