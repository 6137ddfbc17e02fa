/* When to read a counter that may be read freely: closely around its steps until they are dated, and from
 * then on once after each. */
#ifndef JM_SESSION_STEP_WATCH_H
#define JM_SESSION_STEP_WATCH_H

#include "timeline/cadence.h"
#include "timeline/reading.h"

struct jm_step_watch {
    struct jm_cadence grid;
    int64_t expected_period_ns; /* 0 if not known */
    int64_t started_ns, search_started_ns;
    int64_t asked_ns, moved_ns;
    uint64_t energy_uj;
    double step_w; /* over the latest step */
    bool ever_moved, was_still;
    int restless_reads; /* in a row that saw a new value */
    bool is_dating;     /* polling closely for the next step */
    int early_steps;    /* in a row that came before the close polling began */
};

void jm_step_watch_start(struct jm_step_watch *watch, int64_t now_ns, int64_t expected_period_ns);

enum jm_step { JM_NO_STEP, JM_STEADY_STEP, JM_CHANGING_STEP };
enum jm_step jm_step_watch_add(struct jm_step_watch *watch, const struct jm_reading *reading);

/* gap_ns is how often a new value is wanted. */
int64_t jm_step_watch_next_ns(struct jm_step_watch *watch, int64_t now_ns, int64_t gap_ns);

/* The earliest good instant for a first mark; 0 until that is known. */
int64_t jm_step_watch_ready_ns(const struct jm_step_watch *watch, int64_t now_ns);

#endif
