#include "watch.h"

#include <math.h>
#include <string.h>

#include "board.h"
#include "inference.h"
#include "sampler.h"
#include "store.h"
#include "verdict.h"

enum { SAMPLES = FRONT_CHANNELS * FRONT_WINDOW };

#define GROWTH_WORTH_SAVING 1.2f

static _Alignas(4) int16_t frame[SAMPLES + 2];
static struct history history;
static struct finding finding;
static struct kept kept;
static bool has_new_window; /* `frame` is to be saved with the alarm */
static enum storage_code storage;
static enum sensor_code sensor = SENSOR_STARTING;
static uint32_t windows, lost_windows;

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
    board_show_alarm(alarm_action());
}

void watch_start(void)
{
    if (!store_load(&kept)) kept.settings = (struct message_configure){WATCH_DEFAULT_SETTINGS};
    finding = judge(&history);
    board_show_alarm(alarm_action());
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

/* The size only grows, so that an action never eases while the alarm stands. */
static void follow_finding(bool window_is_sound)
{
    struct alarm *const alarm = &kept.alarm;
    if (finding.verdict == VERDICT_HEALTHY && finding.judged_s >= WATCH_CLEARS_AFTER_S)
        watch_clear_alarm();
    if (finding.verdict != VERDICT_FAULT || finding.judged_s < WATCH_RAISES_AFTER_S) return;
    if (!window_is_sound) return;

    const struct alarm before = *alarm;
    const enum action_code action = alarm_action();
    *alarm = (struct alarm){true, finding.probability, finding.size_mm, FRONT_RATE_HZ,
                            FRONT_CHANNELS, SAMPLES * sizeof *frame};
    if (before.raised && alarm_action() >= action &&
        finding.size_mm <= before.size_mm * GROWTH_WORTH_SAVING) {
        *alarm = before;
        return;
    }
    kept.alarms += !before.raised;
    has_new_window = true;
    changed();
}

void watch_look(void)
{
    if (storage == STORAGE_PENDING && !board_flash_is_busy()) {
        storage = store_save(&kept, has_new_window ? frame : NULL) ? STORAGE_SAVED : STORAGE_FAILED;
        has_new_window = has_new_window && storage == STORAGE_FAILED;
    }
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
    finding = judge(&history);
    follow_finding(sensor == SENSOR_SOUND);
}

void watch_report(struct message_status *status)
{
    status->windows = windows;
    status->lost_windows = lost_windows;
    status->clipped_samples = sampler_clipped_samples();
    status->sensor = sensor;
    status->storage = storage;
    status->speed_kmh = speed_kmh();
    status->verdict = finding.verdict;
    status->why = finding.why;
    status->probability = finding.probability;
    status->size_mm = finding.size_mm;
    status->since_s = finding.since_s;
    status->alarms = kept.alarms;
    status->action = alarm_action();
    status->alarm_probability = kept.alarm.probability;
    status->alarm_size_mm = kept.alarm.size_mm;
    status->alarm_bound_mm = kept.alarm.size_mm * WATCH_BOUND_PER_SIZE;
    status->alarm_rate_hz = kept.alarm.rate_hz;
    status->alarm_channels = kept.alarm.channels;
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
    if (finding.verdict != VERDICT_HEALTHY) { /* or the old evidence would raise it again */
        history.count = 0;
        finding = judge(&history);
    }
    changed();
    return REASON_NONE;
}

enum reason_code watch_fetch(uint32_t offset, uint8_t *to, size_t *count)
{
    if (!kept.alarm.raised || storage == STORAGE_FAILED) return REASON_NO_ALARM;
    if (storage == STORAGE_PENDING || board_flash_is_busy()) return REASON_BUSY;
    if (offset > kept.alarm.window_bytes) return REASON_BAD_VALUE;
    if (*count > kept.alarm.window_bytes - offset) *count = kept.alarm.window_bytes - offset;
    memcpy(to, store_window() + offset, *count);
    return REASON_NONE;
}
