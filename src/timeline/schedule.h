/* What the program was doing when: time cut at every change in the set of open names. */
#ifndef JM_TIMELINE_SCHEDULE_H
#define JM_TIMELINE_SCHEDULE_H

#include <stdint.h>

#include "base/array.h"
#include "base/units.h"

/* It lasts until the next one starts. */
struct jm_segment {
    int64_t start_ns;
    uint64_t state; /* equal for equal sets of open names; 0 for none */
};

/* The first segment reaches back before every reading, and the last has no end yet. */
typedef JM_ARRAY(struct jm_segment) jm_schedule;

static inline int64_t jm_segment_end_ns(const jm_schedule *schedule, size_t index) {
    return index + 1 < schedule->count ? schedule->at[index + 1].start_ns : JM_NEVER;
}

/* A stretch in which a name was open for that share of the time. */
struct jm_stay {
    int64_t from_ns, to_ns;
    double duty;
};

typedef JM_ARRAY(struct jm_stay) jm_stays;

/* A well-mixed, non-zero state for any number. States combine by exclusive or. */
uint64_t jm_state_of(uint64_t number);

/* For marks that come faster than memory can hold until the meters catch up. Runs of items shorter than
 * slot_ns, from since_ns on, become one item a slot: the meters cannot see their order anyway. */
void jm_schedule_blur(jm_schedule *schedule, int64_t since_ns, int64_t slot_ns);
void jm_stays_blur(jm_stays *stays, int64_t since_ns, int64_t slot_ns);

#endif
