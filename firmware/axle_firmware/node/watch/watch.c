#include "watch.h"

#include <math.h>
#include <string.h>

#include "board.h"
#include "inference.h"
#include "sampler.h"
#include "store.h"
#include "verdict.h"

enum { SAMPLES = FRONT_CHANNELS * FRONT_WINDOW };

enum { QUICK_RETRIES = 3, WINDOWS_BETWEEN_RETRIES = 600 }; /* a worn flash is not worn further */

#define GROWTH_WORTH_SAVING 1.2f

static _Alignas(4) int16_t frame[SAMPLES + 2];
static struct history history;
static struct finding finding;
static struct kept kept;
static enum storage_code storage;
static enum sensor_code sensor = SENSOR_STARTING;
static uint32_t windows, lost_windows;
static uint32_t failed_saves, windows_until_retry;
static uint32_t healthy_windows; /* judged ones, since the last verdict of a fault */

static float given_kmh;
static volatile int speed_beats; /* for which it still holds */

static float speed_kmh(void) { return speed_beats ? given_kmh : -1; }

void watch_beat(void)
{
    if (speed_beats) speed_beats--;
    sampler_beat();
}

static enum action_code alarm_action(void)
{
    const float bound_mm = kept.alarm.size_mm * WATCH_BOUND_PER_SIZE;
    if (!kept.alarm.raised) return ACTION_NONE;
    if (!WATCH_HAS_SIZE) return ACTION_CHECK;
    if (bound_mm >= kept.settings.remove_mm) return ACTION_REMOVE;
    return bound_mm >= kept.settings.plan_mm ? ACTION_PLAN : ACTION_WATCH;
}

static void changed(void)
{
    storage = STORAGE_PENDING;
    windows_until_retry = 0;
}

static bool may_save(void)
{
    return !store_is_newer() && !windows_until_retry && !board_flash_is_busy();
}

/* A new `window` that cannot be saved now is given up, since the next one will overwrite it. */
static void save(const int16_t *window)
{
    const bool saved = store_save(&kept, window);
    storage = saved ? STORAGE_SAVED : STORAGE_FAILED;
    failed_saves = saved ? 0 : failed_saves + 1;
    if (!saved) windows_until_retry = failed_saves < QUICK_RETRIES ? 1 : WINDOWS_BETWEEN_RETRIES;
    if (!saved && window) kept.alarm.window_bytes = 0;
}

void watch_start(void)
{
    if (!store_load(&kept) || kept.channels != FRONT_CHANNELS) {
        kept.channels = FRONT_CHANNELS;
        kept.settings.plan_mm = WATCH_PLAN_MM, kept.settings.remove_mm = WATCH_REMOVE_MM;
        kept.alarm = (struct alarm){0};
    }
    finding = judge(&history);
}

/* The shortest and the longest revolution that the speed allows, in samples. */
static void add_expected_periods(float kmh)
{
    static const float usual_radii[] = WATCH_USUAL_RADII_M;
    for (int end = 0; end < 2; end++) {
        const float radius = kept.settings.radius_m ? kept.settings.radius_m : usual_radii[end];
        const float length = 6.2831853f * radius * (1 + (2 * end - 1) * WATCH_SPEED_TOLERANCE);
        const float period = length * FRONT_RATE_HZ * 3.6f / fmaxf(kmh, 1);
        frame[SAMPLES + end] = kmh < 0 ? 0 : (int16_t)fminf(period + 0.5f, INT16_MAX);
    }
}

/* On a window that itself shows the fault. The size only grows, so that an action never eases. */
static void raise_alarm(void)
{
    struct alarm *const alarm = &kept.alarm;
    const struct alarm before = *alarm;
    const enum action_code action = alarm_action();
    *alarm = (struct alarm){true, finding.probability, fmaxf(finding.size_mm, before.size_mm),
                            FRONT_RATE_HZ, SAMPLES * sizeof *frame};
    const bool is_worse = !before.raised || alarm_action() < action ||
                          alarm->size_mm > before.size_mm * GROWTH_WORTH_SAVING;
    kept.alarms += !before.raised;
    if (may_save() && (is_worse || !before.window_bytes)) {
        save(frame);
    } else if (is_worse) {
        alarm->window_bytes = 0;
        if (storage == STORAGE_SAVED) storage = STORAGE_PENDING;
    } else {
        *alarm = before;
    }
}

/* A flat does not heal, and at a crawl it does not show. So the worst is for a person to clear. */
static void follow_finding(void)
{
    const struct window_score latest = history.windows[history.count - 1];
    if (!is_judged(latest)) return;
    if (finding.verdict == VERDICT_FAULT) {
        healthy_windows = 0;
        if (latest.evidence > 0 && finding.judged_s >= WATCH_RAISES_AFTER_S) raise_alarm();
    } else if (finding.verdict == VERDICT_HEALTHY && alarm_action() != ACTION_REMOVE) {
        if (++healthy_windows * WINDOW_S >= WATCH_CLEARS_AFTER_S) watch_clear_alarm();
    }
}

void watch_look(void)
{
    if (storage != STORAGE_SAVED && may_save()) save(NULL);
    board_show(alarm_action(), sensor == SENSOR_SOUND);
    if (!sampler_take(frame, &sensor)) return;
    windows++;
    if (sensor == SENSOR_SOUND) {
        const float kmh = speed_kmh();
        add_expected_periods(kmh);
        const struct inference *done = infer(frame, kmh, false);
        history_add(&history, done->outputs, done->doubt);
    } else {
        lost_windows++;
        history_add_lost(&history);
    }
    if (windows_until_retry) windows_until_retry--;
    finding = judge(&history);
    follow_finding();
}

void watch_report(struct message_status *status)
{
    status->windows = windows;
    status->lost_windows = lost_windows;
    status->clipped_samples = sampler_clipped_samples();
    status->sensor = sensor;
    status->storage = store_is_newer() ? STORAGE_NEWER : storage;
    status->speed_kmh = speed_kmh();
    const struct finding now = as_of_now(&history, finding);
    status->verdict = now.verdict;
    status->why = now.why;
    status->probability = now.probability;
    status->size_mm = now.size_mm;
    status->since_s = now.since_s;
    status->alarms = kept.alarms;
    status->action = alarm_action();
    status->alarm_probability = kept.alarm.probability;
    status->alarm_size_mm = kept.alarm.size_mm;
    status->alarm_bound_mm = kept.alarm.size_mm * WATCH_BOUND_PER_SIZE;
    status->alarm_rate_hz = kept.alarm.rate_hz;
    status->alarm_channels = kept.channels;
    status->radius_m = kept.settings.radius_m;
    status->plan_mm = kept.settings.plan_mm;
    status->remove_mm = kept.settings.remove_mm;
    memcpy(status->wheel, kept.settings.wheel, sizeof status->wheel);
}

enum reason_code watch_configure(const struct message_configure *settings)
{
    const bool plausible = 0 <= settings->radius_m && settings->radius_m <= 2 &&
                           0 < settings->plan_mm && settings->plan_mm <= settings->remove_mm &&
                           settings->remove_mm <= 1000;
    if (!plausible) return REASON_BAD_VALUE;
    if (storage == STORAGE_FAILED || memcmp(&kept.settings, settings, sizeof *settings)) {
        kept.settings = *settings;
        changed();
    }
    return REASON_NONE;
}

enum reason_code watch_take_speed(float kmh)
{
    if (!(0 <= kmh && kmh <= 1000)) return REASON_BAD_VALUE;
    given_kmh = kmh;
    speed_beats = WATCH_SPEED_HOLDS_S * BEATS_PER_SECOND;
    return REASON_NONE;
}

enum reason_code watch_clear_alarm(void)
{
    if (!kept.alarm.raised) return REASON_NONE;
    kept.alarm = (struct alarm){0};
    healthy_windows = 0;
    if (finding.verdict != VERDICT_HEALTHY) { /* or the old evidence would raise it again */
        history.count = 0;
        finding = judge(&history);
    }
    changed();
    return REASON_NONE;
}

enum reason_code watch_fetch(uint32_t offset, uint8_t *to, size_t *count)
{
    if (!kept.alarm.window_bytes) return REASON_NO_ALARM;
    if (board_flash_is_busy()) return REASON_BUSY;
    if (offset > kept.alarm.window_bytes) return REASON_BAD_VALUE;
    if (*count > kept.alarm.window_bytes - offset) *count = kept.alarm.window_bytes - offset;
    memcpy(to, store_window() + offset, *count);
    return REASON_NONE;
}
