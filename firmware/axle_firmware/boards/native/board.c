/* The node as a program. The environment may name files for its sensors and its flash. */
#define _DEFAULT_SOURCE

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "fakes.h"

enum { MICROSECONDS = 1000000, BEAT_US = MICROSECONDS / BEATS_PER_SECOND, POWER_CUT = 99 };
enum { CALLS_PER_RUSHED_BEAT = 3 }; /* so that a window's work lasts longer than on a board */

static uint32_t last_beat_us, rushed_beats; /* those still to run as fast as they can */
static bool is_rushed;
static long words_until_cut = -1;

static uint32_t microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_sec * MICROSECONDS + (uint32_t)(now.tv_nsec / 1000);
}

/* Null if the variable is not set. A `size` creates or grows the file, and makes it writable. */
static void *map_file(const char *variable, off_t size)
{
    const char *const path = getenv(variable);
    if (!path) return NULL;
    struct stat facts;
    const int file = open(path, size ? O_RDWR | O_CREAT : O_RDONLY, 0644);
    if (file < 0 || (size && ftruncate(file, size)) || fstat(file, &facts)) perror(path), exit(2);
    void *const bytes =
        mmap(NULL, (size_t)facts.st_size, PROT_READ | (size ? PROT_WRITE : 0), MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED) perror(path), exit(2);
    return bytes;
}

static void cut_power_when_due(uint8_t *word)
{
    if (words_until_cut-- == 0) word[1] ^= 0x5A, _exit(POWER_CUT);
}

struct board_facts board_start(void)
{
    static struct fake_flash forgetful;
    const struct playback *const playback = map_file("AXLENODE_PLAYBACK", 0);
    struct fake_flash *const flash = map_file("AXLENODE_FLASH", sizeof forgetful);
    const char *const cut = getenv("AXLENODE_CUT_POWER_AFTER");
    if (cut) words_until_cut = atol(cut);
    if (playback) rushed_beats = playback->rushed_beats;
    is_rushed = rushed_beats > 0;
    fake_sensors_start(playback);
    fake_flash_start(flash ? flash : &forgetful, cut_power_when_due);
    last_beat_us = microseconds();
    return (struct board_facts){.clock = CLOCK_HOST, .ticks_per_second = MICROSECONDS,
                                .reset = RESET_POWER};
}

/* There are no interrupts, so a beat comes when the node asks the time or rests. After a rush the
 * sensors' time stands still. */
static void beat_if_due(void)
{
    const uint32_t now = microseconds();
    if (!rushed_beats && now - last_beat_us < BEAT_US) return;
    last_beat_us = now - last_beat_us < 10 * BEAT_US ? last_beat_us + BEAT_US : now;
    fake_flash_beat();
    if (is_rushed && !rushed_beats) return;
    if (rushed_beats) rushed_beats--, last_beat_us = now;
    fake_sensors_beat();
    node_beat();
}

uint32_t board_ticks(void)
{
    static unsigned calls;
    if (++calls % CALLS_PER_RUSHED_BEAT == 0) beat_if_due();
    return microseconds();
}

static bool line_is_ready(int wait_ms)
{
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, wait_ms) > 0;
}

void board_rest(bool may_sleep)
{
    if (may_sleep && !rushed_beats) line_is_ready(BEAT_US / 2000);
    if (may_sleep || !rushed_beats) beat_if_due();
}

int board_receive(void)
{
    static uint8_t bytes[RECEIVE_BYTES];
    static ssize_t count, done;
    if (done == count) {
        if (!line_is_ready(0)) return BOARD_NOTHING;
        done = 0;
        if ((count = read(STDIN_FILENO, bytes, sizeof bytes)) <= 0) return BOARD_CLOSED;
    }
    return bytes[done++];
}

void board_send(uint8_t byte) { putchar_unlocked(byte); }
void board_flush(void) { fflush(stdout); }
uint32_t board_stack_headroom(void) { return 0; }
void board_show(enum action_code alarm, bool sensor_is_sound) { (void)alarm, (void)sensor_is_sound; }
