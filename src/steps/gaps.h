/* How many steps lie between one step marker and the one before it. */
#ifndef JM_STEPS_GAPS_H
#define JM_STEPS_GAPS_H

#include "steps/marker.h"

#define JM_GAPS_RECENT 3

enum jm_advance {
    JM_ADVANCE_NONE,  /* another rank, a redraw, or a second counter: the window stays open */
    JM_ADVANCE_OPEN,  /* a window starts here, but the steps before it cannot be counted */
    JM_ADVANCE_PAUSE, /* the window stays open, but no step has run in it yet */
    JM_ADVANCE_STEPS
};

struct jm_progress {
    enum jm_advance advance;
    int64_t steps;
    bool leap; /* so many more steps than before that the run may have been resumed: the time will tell */
};

/* A zeroed one has seen nothing. */
struct jm_gaps {
    bool started, warmed_up, resumed;
    int64_t warmup_step;
    struct jm_marker last;          /* of the counter that is followed */
    int64_t first, stride;          /* its first value in this epoch; its latest increase, or 0 */
    int64_t recent[JM_GAPS_RECENT]; /* its values before the last */
    struct jm_marker rival;         /* another counter, and how often it has risen while ours stood still */
    int rival_rises;
};

/* Takes markers of every kind, in order. */
struct jm_progress jm_gaps_add(struct jm_gaps *gaps, const struct jm_marker *marker);

#endif
