/* From the latest windows to a verdict. axle_core/verdict.py is the reference. */
#ifndef AXLE_VERDICT_H
#define AXLE_VERDICT_H

#include <stdbool.h>

#include "protocol.h"
#include "settings.h"

#define WINDOW_S ((float)FRONT_WINDOW / FRONT_RATE_HZ)

struct window_score {
    int16_t evidence; /* the log-odds of a fault, times WATCH_EVIDENCE_STEPS */
    int8_t size;      /* as the model gave it */
    uint8_t doubt;
};

/* Zero is an empty one. */
struct history {
    struct window_score windows[WATCH_HISTORY]; /* the oldest first */
    int count;
};

struct finding {
    enum verdict_code verdict;
    uint32_t why; /* it is unknown: a doubt_code or a why_code */
    float probability, size_mm;
    float since_s; /* how long ago the fault began, as far back as the history goes */
    float judged_s;
};

void history_add(struct history *history, const int8_t *outputs, enum doubt_code doubt);
void history_add_lost(struct history *history);

bool is_judged(struct window_score window);

struct finding judge(const struct history *history);

/* The same, unless it is `healthy` and no window has been judged lately. */
struct finding as_of_now(const struct history *history, struct finding finding);

#endif
