#include "screening.h"

#include <math.h>
#include <stdbool.h>

#define PI 3.14159265f

enum { BINS = FRONT_WINDOW / 2 + 1, PARTS = WATCH_PARTS_OF_THE_BAND };

/* Each bin's role, for a vertical and a lateral channel: its part of the band from 1, and flags. */
enum { PART = 15, IN_BAND = 16, HUM_50 = 32, HUM_60 = 64, BELOW = 128 };
static const uint8_t roles[WATCH_AXES][BINS] = WATCH_BIN_ROLES;

/* In place, from values in the order of reversed bits. */
static void transform(float *real, float *imaginary)
{
    for (int apart = 1; apart < FRONT_WINDOW; apart *= 2) {
        const float step_cosine = cosf(PI / apart), step_sine = -sinf(PI / apart);
        float cosine = 1, sine = 0;
        for (int first = 0; first < apart; first++) {
            for (int i = first, j = i + apart; j < FRONT_WINDOW; i += 2 * apart, j += 2 * apart) {
                const float x = real[j] * cosine - imaginary[j] * sine, kept_x = real[i];
                const float y = real[j] * sine + imaginary[j] * cosine, kept_y = imaginary[i];
                real[i] = kept_x + x, imaginary[i] = kept_y + y;
                real[j] = kept_x - x, imaginary[j] = kept_y - y;
            }
            const float next = cosine * step_cosine - sine * step_sine;
            sine = cosine * step_sine + sine * step_cosine;
            cosine = next;
        }
    }
}

static bool is_noise(const float *parts, bool starts_high)
{
    float least = parts[0], most = parts[0], rise = 1, first_half = 1;
    for (int part = 1; part < PARTS; part++) {
        least = fminf(least, parts[part]), most = fmaxf(most, parts[part]);
        rise = fmaxf(rise, parts[part] / least);
        if (part == PARTS / 2 - 1) first_half = most / least;
    }
    const bool starts_level = first_half < WATCH_FILTERED_WITHIN;
    const bool filtered = (starts_level || starts_high) && rise < WATCH_FILTERED_WITHIN;
    return most / least < WATCH_FLAT_WITHIN || filtered;
}

/* A set of doubts, each as its bit. */
static unsigned by_spectrum(struct screening *work, const uint8_t *role)
{
    float *const sums = work->real;
    float parts[1 + PARTS] = {0}, band = 0, hum_50 = 0, hum_60 = 0, total = 0, strongest = 0;
    float below = 0, bins_below = 0, bins_in_a_part = 0;
    transform(work->real, work->imaginary);
    for (int bin = 0; bin < BINS; bin++) {
        const float x = work->real[bin] / FRONT_WINDOW, y = work->imaginary[bin] / FRONT_WINDOW;
        const float power = 2 * (x * x + y * y);
        parts[role[bin] & PART] += power;
        if ((role[bin] & PART) == 1) bins_in_a_part++;
        if (role[bin] & BELOW) below += power, bins_below++;
        if (role[bin] & IN_BAND) band += power;
        if (role[bin] & HUM_50) hum_50 += power;
        if (role[bin] & HUM_60) hum_60 += power;
        sums[bin] = total += power;
        if (bin >= WATCH_TONE_BINS && total - sums[bin - WATCH_TONE_BINS] > strongest)
            strongest = total - sums[bin - WATCH_TONE_BINS];
    }
    const bool is_tone =
        strongest > WATCH_TONE_SHARE * total || fmaxf(hum_50, hum_60) > WATCH_HUM_SHARE * total;
    if (band < WATCH_QUIETEST_G * WATCH_QUIETEST_G) return 1u << DOUBT_TOO_QUIET;
    const bool starts_high = below * bins_in_a_part > WATCH_BELOW_SHARE * parts[1] * bins_below;
    return is_noise(parts + 1, starts_high) << DOUBT_ONLY_NOISE | is_tone << DOUBT_ONE_TONE;
}

static unsigned by_channel(struct screening *work, const int16_t *counts, const uint8_t *role)
{
    int32_t sum = 0;
    for (int i = 0; i < FRONT_WINDOW; i++) sum += counts[i];
    const float mean = (float)sum / FRONT_WINDOW;
    float squares = 0, fourths = 0;
    for (int i = 0, place = 0; i < FRONT_WINDOW; i++) {
        const float g = (counts[i] - mean) * (1.0f / FRONT_COUNTS_PER_G);
        squares += g * g, fourths += g * g * (g * g);
        /* The taper is short, so that an impact near an edge still counts. */
        const bool near_edge = i < FRONT_WINDOW / 8 || i >= FRONT_WINDOW * 7 / 8;
        const float hann = near_edge ? 0.5f - 0.5f * cosf(2 * PI * i / (FRONT_WINDOW - 1)) : 1;
        work->real[place] = hann < 0.125f ? g * 8 * hann : g;
        work->imaginary[place] = 0;
        int bit = FRONT_WINDOW / 2;
        for (; place & bit; bit /= 2) place ^= bit;
        place |= bit;
    }
    const float power = squares / FRONT_WINDOW;
    const bool impacts = fourths / FRONT_WINDOW > WATCH_IMPACT_KURTOSIS * power * power;
    return (power > WATCH_LOUDEST_G * WATCH_LOUDEST_G) << DOUBT_TOO_LOUD |
           (FRONT_CHANNELS == 1 && impacts) << DOUBT_IMPACTS | by_spectrum(work, role);
}

enum doubt_code screen(struct screening *work, const int16_t *frame, float speed_kmh)
{
    if (speed_kmh >= 0) {
        if (speed_kmh < WATCH_STANDING_BELOW_KMH) return DOUBT_STANDING;
        if (speed_kmh < WATCH_SLOWEST_KMH / WATCH_SPEED_MARGIN) return DOUBT_TOO_SLOW;
        if (speed_kmh > WATCH_FASTEST_KMH * WATCH_SPEED_MARGIN) return DOUBT_TOO_FAST;
    }
    unsigned doubts = 0;
    for (int channel = 0; channel < FRONT_CHANNELS; channel++)
        doubts |= by_channel(work, frame + channel * FRONT_WINDOW, roles[channel % WATCH_AXES]);
    enum doubt_code first = DOUBT_NONE;
    while (doubts && !(doubts >> first & 1)) first++;
    return first;
}
