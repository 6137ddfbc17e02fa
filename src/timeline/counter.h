/* Turns raw counter values into a dated running total that never falls and never leaps. */
#ifndef JM_TIMELINE_COUNTER_H
#define JM_TIMELINE_COUNTER_H

#include "base/array.h"
#include "base/units.h"
#include "timeline/cadence.h"
#include "timeline/tally.h"

struct jm_tick {
    int64_t at_ns;   /* the total holds up to here */
    int64_t seen_ns; /* when it was read */
    int64_t index;   /* on the grid, if epoch is not 0 */
    uint64_t raw_uj, total_uj;
    float instant_w; /* NAN if not read */
    int epoch;
    uint16_t flags; /* what happened since the tick before; JM_FLAG_UNMEASURED: that energy is unknown */
    bool ambiguous; /* at_ns may be a whole step out */
};

/* A zeroed counter is empty. */
struct jm_counter {
    JM_ARRAY(struct jm_tick) ticks;
    struct jm_cadence grid;
    int64_t asked_ns, answered_ns; /* of the latest good read */
    int64_t moved_ns;              /* when the value last changed, or was first read */
    bool was_still, ever_moved;
    double call_s;  /* how long a read usually takes */
    uint16_t flags; /* for the next tick */
    bool has_suspect;
    struct jm_reading suspect; /* an impossible value: the next read tells a reset from a glitch */
};

/* False when memory is short. */
bool jm_counter_add(struct jm_counter *counter, const struct jm_sensor_facts *facts,
                    const struct jm_reading *reading);

/* Whether reads have gone on seeing one value for longer than any step takes. */
bool jm_counter_is_stalled(const struct jm_counter *counter);

double jm_tick_joules(const struct jm_tick *from, const struct jm_tick *to);

/* A device may pass its ceiling briefly, and a counter may publish late. */
#define JM_CEILING_HEADROOM 2
#define JM_LATE_PUBLISHING_S 0.5

/* No mark comes before a moving counter's grid is found, or this much time has passed. */
#define JM_LONGEST_LEAD_IN_NS (1500 * JM_MS)

/* An anchor sees the total of the latest step, which is up to this long ago. */
#define JM_ANCHOR_STEP_S 0.1

#endif
