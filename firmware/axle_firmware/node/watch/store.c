#include "store.h"

#include <string.h>

#include "board.h"
#include "link.h"

enum { FORMAT_VERSION = 1 };

/* A later version must begin like this and with this CRC, so that it is told from a damaged one. */
struct record {
    uint32_t crc; /* of the rest */
    uint32_t format_version, sequence, window_crc;
    struct kept kept;
};

/* A slot holds the record twice, so that one worn bit loses nothing, and then the alarm's window. */
enum { COPIES = 2, WINDOW_OFFSET = COPIES * sizeof(struct record) };

static int current;
static bool is_newer;
static uint32_t sequence = UINT32_MAX - 1; /* so that every test sees it wrap */

static uint32_t crc_of(const struct record *record)
{
    return link_crc(0, &record->format_version, sizeof *record - sizeof record->crc);
}

static bool fits(const struct kept *kept)
{
    return kept->alarm.window_bytes <= board_slot_bytes() - WINDOW_OFFSET;
}

/* A damaged window is left out. */
static bool read_record(int slot, struct record *record)
{
    for (int copy = 0; copy < COPIES; copy++) {
        memcpy(record, board_slot(slot) + copy * sizeof *record, sizeof *record);
        if (record->crc != crc_of(record)) continue;
        is_newer |= record->format_version > FORMAT_VERSION;
        if (record->format_version != FORMAT_VERSION) continue;
        uint32_t *const bytes = &record->kept.alarm.window_bytes;
        if (!fits(&record->kept) ||
            record->window_crc != link_crc(0, board_slot(slot) + WINDOW_OFFSET, *bytes))
            *bytes = 0;
        return true;
    }
    return false;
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
    if (is_newer) return false;
    current = whole[1] && (!whole[0] || (int32_t)(records[1].sequence - records[0].sequence) > 0);
    if (whole[current]) *kept = records[current].kept, sequence = records[current].sequence;
    erase_spare();
    return whole[current];
}

bool store_is_newer(void) { return is_newer; }

bool store_save(const struct kept *kept, const void *window)
{
    if (!fits(kept)) return false;
    if (!window) window = store_window();
    const size_t window_bytes = kept->alarm.window_bytes;
    struct record record = {0, FORMAT_VERSION, sequence + 1, link_crc(0, window, window_bytes), *kept};
    record.crc = crc_of(&record);
    board_program(!current, WINDOW_OFFSET, window, window_bytes);
    for (int copy = 0; copy < COPIES; copy++)
        board_program(!current, copy * sizeof record, &record, sizeof record);
    struct record found;
    const bool saved = read_record(!current, &found) && !memcmp(&found, &record, sizeof record);
    if (saved) current = !current, sequence++;
    erase_spare();
    return saved;
}

const uint8_t *store_window(void) { return board_slot(current) + WINDOW_OFFSET; }
