#include "verdict.h"

#include <math.h>
#include <string.h>

enum { LOST = DOUBT_IMPACTS + 1, MOST_EVIDENCE = WATCH_WINDOW_EVIDENCE * WATCH_EVIDENCE_STEPS };

typedef bool choice(struct window_score window);

/* Consecutive windows of the history, of which only the chosen ones count. */
struct part {
    int start, stop;
    float weight;
};

static void add(struct history *history, struct window_score window)
{
    if (history->count == WATCH_HISTORY)
        memmove(history->windows, history->windows + 1, --history->count * sizeof window);
    history->windows[history->count++] = window;
}

void history_add(struct history *history, const int8_t *outputs, enum doubt_code doubt)
{
    const float healthy = (outputs[0] - AXLE_OUTPUT_0_ZERO_POINT) * AXLE_OUTPUT_0_SCALE;
    const float faulty = (outputs[1] - AXLE_OUTPUT_0_ZERO_POINT) * AXLE_OUTPUT_0_SCALE;
    const float steps = rintf((faulty - healthy) * WATCH_EVIDENCE_STEPS);
    const int16_t evidence = (int16_t)fmaxf(-MOST_EVIDENCE, fminf(steps, MOST_EVIDENCE));
    add(history, (struct window_score){evidence, outputs[WATCH_HAS_SIZE ? 2 : 0], doubt});
}

void history_add_lost(struct history *history) { add(history, (struct window_score){0, 0, LOST}); }

static bool is_scored(struct window_score window) { return window.doubt != LOST; }

bool is_judged(struct window_score window)
{
    return window.doubt == DOUBT_NONE || window.doubt == DOUBT_IMPACTS ||
           (window.doubt == DOUBT_ONLY_NOISE && window.evidence > MOST_EVIDENCE / 2);
}

static int count_of(const struct history *history, choice *chosen, int start, int stop)
{
    int count = 0;
    for (int i = start; i < stop; i++) count += chosen(history->windows[i]);
    return count;
}

static int with_doubt(const struct history *history, int doubt)
{
    int count = 0;
    for (int i = 0; i < history->count; i++) count += history->windows[i].doubt == doubt;
    return count;
}

static struct part strongest_part(const struct history *history, choice *chosen)
{
    struct part best = {0};
    int32_t sum = 0, most = 0;
    for (int i = 0, start = 0; i < history->count; i++) {
        if (!chosen(history->windows[i])) continue;
        if ((sum += history->windows[i].evidence) < 0) sum = 0, start = i + 1;
        if (sum > most) most = sum, best = (struct part){start, i + 1, (float)sum};
    }
    best.weight /= WATCH_EVIDENCE_STEPS;
    return best;
}

static float enough(int windows) { return WATCH_PART_EVIDENCE * log2f(fmaxf(windows, 8)); }

static uint32_t commonest_doubt(const struct history *history, int start, int stop)
{
    int counts[LOST + 1] = {0}, commonest = DOUBT_NONE;
    for (int i = start; i < stop; i++)
        counts[history->windows[i].doubt] += !is_judged(history->windows[i]);
    for (int doubt = 0; doubt < LOST; doubt++)
        if (counts[doubt] > counts[commonest]) commonest = doubt;
    return commonest;
}

static struct finding fault_or_none(const struct history *history, struct part part)
{
    const int recent_windows = (int)ceilf(WATCH_RECENT_S / WINDOW_S);
    int32_t count = 0, evidence = 0, sizes = 0, first = 0;
    float recent_size = 0;
    for (int i = part.stop - 1; i >= part.start; i--) {
        if (!is_judged(history->windows[i])) continue;
        count++, first = i;
        evidence += history->windows[i].evidence;
        sizes += history->windows[i].size - WATCH_SIZE_ZERO_POINT;
        if (count <= recent_windows) recent_size = (float)sizes / count;
    }
    const float briefness = sqrtf(fminf(1, count * WINDOW_S / WATCH_FULL_EVIDENCE_S));
    const float sharpness = fminf(WATCH_SHARPNESS, fmaxf(1, WATCH_SHARPNESS * briefness));
    const float probability = 1 / (1 + expf(-sharpness * evidence / WATCH_EVIDENCE_STEPS / count));
    const float size_mm = fmaxf(0, fmaxf((float)sizes / count, recent_size)) * WATCH_SIZE_STEP_MM;
    if (probability >= WATCH_ALARM_FROM)
        return (struct finding){VERDICT_FAULT, 0, probability, size_mm,
                                (history->count - first) * WINDOW_S, 0};
    if (probability >= WATCH_HEALTHY_BELOW) return (struct finding){.why = WHY_MIXED};
    return (struct finding){VERDICT_HEALTHY, 0, probability, size_mm, 0, 0};
}

static uint32_t reason_not_to_clear(const struct history *history, int scored, int judged)
{
    const int count = history->count, end = (int)ceilf(WATCH_FULL_EVIDENCE_S / WINDOW_S);
    const float too_loud = (float)with_doubt(history, DOUBT_TOO_LOUD) / scored;
    if (too_loud > WATCH_SPOILT_SHARE) return DOUBT_TOO_LOUD;
    if ((float)(count - scored) / count + too_loud > WATCH_SPOILT_SHARE) return WHY_UNSOUND;
    if (count >= end && !count_of(history, is_scored, count - end, count)) return WHY_UNSOUND;

    struct part part = strongest_part(history, is_judged);
    const bool is_fresh = !count_of(history, is_judged, part.stop, count);
    if (part.weight >= (is_fresh ? WATCH_FRESH_EVIDENCE : enough(judged) / 2)) return WHY_BRIEF;
    part = strongest_part(history, is_scored);
    if (part.weight >= enough(scored)) return commonest_doubt(history, part.start, part.stop);
    const bool knocks = (float)with_doubt(history, DOUBT_IMPACTS) / judged >= WATCH_THROUGHOUT;
    return knocks ? DOUBT_IMPACTS : DOUBT_NONE;
}

struct finding judge(const struct history *history)
{
    static const float scarce[][2] = WATCH_SCARCE;
    const int count = history->count, scored = count_of(history, is_scored, 0, count);
    const int judged = count_of(history, is_judged, 0, count);
    if (!scored) return (struct finding){.why = count ? WHY_UNSOUND : WHY_NO_WINDOW};
    const struct finding doubtful = {.why = commonest_doubt(history, 0, count)};
    if (!judged) return doubtful;

    const struct part part = strongest_part(history, is_judged), whole = {0, count, 0};
    struct finding finding = fault_or_none(history, part.weight >= enough(judged) ? part : whole);
    finding.judged_s = judged * WINDOW_S;
    for (size_t i = 0; i < sizeof scarce / sizeof *scarce; i++)
        if (finding.judged_s < scarce[i][0] && (float)judged / scored <= scarce[i][1] &&
            (finding.judged_s < WATCH_FULL_EVIDENCE_S || finding.verdict != VERDICT_FAULT))
            return doubtful;
    const uint32_t why =
        finding.verdict == VERDICT_HEALTHY ? reason_not_to_clear(history, scored, judged) : 0;
    return why ? (struct finding){.why = why} : finding;
}

struct finding as_of_now(const struct history *history, struct finding finding)
{
    const int start = history->count - (int)(WATCH_STALE_AFTER_S / WINDOW_S), stop = history->count;
    if (finding.verdict != VERDICT_HEALTHY || start < 0 || count_of(history, is_judged, start, stop))
        return finding;
    return (struct finding){.why = commonest_doubt(history, start, stop)};
}
