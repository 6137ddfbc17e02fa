/* Decides what to read from one card, and when. It has no thread of its own, and never waits. */
#ifndef JM_SESSION_POLLER_H
#define JM_SESSION_POLLER_H

#include "session/fragility.h"
#include "session/step_watch.h"

/* Where readings go. is_news: it may complete a figure that someone is waiting for. */
struct jm_sink {
    void (*take)(void *context, const struct jm_reading *reading, bool is_news);
    void *context;
};

/* Notices that the machine has been asleep. A zeroed one starts at its first check. */
struct jm_sleep_watch {
    int64_t suspended_ns, checked_ns;
};

/* True, with the reading that says so, if it has slept since the last check. */
bool jm_slept(struct jm_sleep_watch *watch, int64_t now_ns, struct jm_reading *reading);

struct jm_poller {
    struct jm_meter *card;
    struct jm_sink sink;
    int64_t interval_ns;
    struct jm_finding finding;
    struct jm_step_watch steps;
    struct jm_sleep_watch sleep;
    int64_t started_ns;
    int64_t counter_due_ns, power_due_ns, ring_due_ns, health_due_ns, anchor_due_ns;
    int64_t health_aim_ns; /* the latest that was asked for, or 0 */
    int64_t counter_answered_ns, power_answered_ns;
    int64_t ring_newest_ns, unix_offset_ns;
    int64_t anchor_ns;  /* of the latest one passed on, whoever read it */
    int64_t touched_ns; /* when a fragile counter was last asked, even in vain */
    uint64_t dither;
    bool has_answered; /* ever */
    bool has_failed;   /* in this step */
    int64_t ready_ns;  /* the earliest good instant for a first mark; 0 until that is known */
    int64_t wanted_ns; /* the latest instant that someone has waited for */
    int64_t served_ns; /* and the latest for which no anchor is still to come */
};

/* May test the card, which takes up to 2 s. */
void jm_poller_start(struct jm_poller *poller, struct jm_meter *card, int64_t interval_ns,
                     struct jm_sink sink);

/* A shorter one starts with a read at once, which parts the time before from the time after. */
void jm_poller_set_interval(struct jm_poller *poller, int64_t interval_ns);

/* The next reading of health comes at that instant. An aim that it has had already changes nothing. */
void jm_poller_aim_health(struct jm_poller *poller, int64_t at_ns);

/* Makes the reads that are due, and returns when the next are. wanted_ns is 0, or the instant up to which
 * someone is waiting for final figures. */
int64_t jm_poller_step(struct jm_poller *poller, int64_t wanted_ns);

#endif
