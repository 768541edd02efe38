#include "store.h"

#include <string.h>

#include "board.h"
#include "link.h"

enum { FORMAT_VERSION = 1 };

/* The alarm's window follows it. */
struct record {
    uint32_t crc; /* of the rest, and of the window */
    uint32_t format_version, sequence;
    struct kept kept;
};

static int current;
static uint32_t sequence = UINT32_MAX - 1; /* so that every test sees it wrap */

static uint32_t crc_of(const struct record *record, const void *window)
{
    const uint32_t crc = link_crc(0, &record->format_version, sizeof *record - sizeof record->crc);
    return link_crc(crc, window, record->kept.alarm.window_bytes);
}

static bool fits(const struct record *record)
{
    return record->kept.alarm.window_bytes <= board_slot_bytes() - sizeof *record;
}

static bool read_record(int slot, struct record *record)
{
    memcpy(record, board_slot(slot), sizeof *record);
    return record->format_version == FORMAT_VERSION && fits(record) &&
           record->crc == crc_of(record, board_slot(slot) + sizeof *record);
}

static void erase_spare(void)
{
    const uint8_t *const bytes = board_slot(!current);
    if (bytes[0] != 0xFF || memcmp(bytes, bytes + 1, board_slot_bytes() - 1)) board_erase(!current);
}

bool store_load(struct kept *kept)
{
    struct record records[2];
    const bool whole[] = {read_record(0, &records[0]), read_record(1, &records[1])};
    current = whole[1] && (!whole[0] || (int32_t)(records[1].sequence - records[0].sequence) > 0);
    if (whole[current]) *kept = records[current].kept, sequence = records[current].sequence;
    erase_spare();
    return whole[current];
}

bool store_save(const struct kept *kept, const void *window)
{
    struct record record = {0, FORMAT_VERSION, sequence + 1, *kept};
    if (!fits(&record)) return false;
    if (!window) window = store_window();
    record.crc = crc_of(&record, window);
    board_program(!current, sizeof record, window, kept->alarm.window_bytes);
    board_program(!current, 0, &record, sizeof record);
    const bool saved = read_record(!current, &record) && record.sequence == sequence + 1;
    if (saved) current = !current, sequence++;
    erase_spare();
    return saved;
}

const uint8_t *store_window(void) { return board_slot(current) + sizeof(struct record); }
