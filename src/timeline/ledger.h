/* Phases and their names: everything that the marks say, before any energy is known. */
#ifndef JM_TIMELINE_LEDGER_H
#define JM_TIMELINE_LEDGER_H

#include "timeline/schedule.h"
#include "timeline/tally.h"

enum { JM_KEPT_PHASES = 65536, JM_KEPT_CUTS = 64 };

enum jm_mark_kind { JM_MARK_BEGIN, JM_MARK_END, JM_MARK_END_COMMAND, JM_MARK_CUT };

struct jm_mark {
    int64_t at_ns;
    int64_t phase; /* rises from one begin to the next */
    double units;
    enum jm_mark_kind kind;
    int32_t number; /* of the name, for a begin; the exit code; the kind of a cut */
};

/* Figures for time whose readings are gone. */
struct jm_past {
    float peak_w;
    struct jm_tally meters[];
};

struct jm_phase_entry {
    int64_t id;
    struct jm_span span; /* to_ns is JM_NEVER while it is open */
    double units;
    struct jm_past *past;
    int32_t name;
    int16_t exit_code;
    bool is_command;
};

struct jm_name_entry {
    uint64_t state;
    uint64_t ended, kept; /* phases */
    uint32_t open;
    bool overlapped;
    double units;
    double length_s; /* of all ended phases */
    int64_t shortest_ns, longest_ns;
    int64_t busy_ns;               /* each instant once, up to the latest end */
    int64_t busy_since_ns;         /* while open: from when time is yet to count */
    jm_stays stays;                /* the same time, where it is not yet in past */
    struct jm_past *past, *unpaid; /* unpaid: of the open time, which counts at the next end */
};

struct jm_cut {
    int64_t at_ns;
    struct jm_past *past; /* up to the next cut */
};

/* A zeroed ledger is empty. */
struct jm_ledger {
    jm_schedule schedule;
    JM_ARRAY(struct jm_phase_entry) phases;
    JM_ARRAY(struct jm_name_entry) names;
    JM_ARRAY(struct jm_cut) cuts;
    struct jm_phase_entry whole; /* see jm_ledger_bound_whole(); its span ends at 0 until then */
    size_t most_kept;            /* JM_KEPT_PHASES, unless the owner lowers it before the first mark */
    size_t ended_kept, stay_count, meter_count;
    int64_t latest_ns, blurred_ns;
};

/* A mark that makes no sense is passed over. False when memory is short. */
bool jm_ledger_mark(struct jm_ledger *ledger, const struct jm_mark *mark);

/* The first call starts `whole` and the second ends it: a stretch of any length that, unlike a phase, has no
 * name and changes no state. False when memory is short. */
bool jm_ledger_bound_whole(struct jm_ledger *ledger, int64_t at_ns);

/* Call it before anything else. */
bool jm_ledger_start(struct jm_ledger *ledger);

/* NULL if there is none, or it is no longer kept. */
struct jm_phase_entry *jm_ledger_phase(const struct jm_ledger *ledger, int64_t id);

static inline size_t jm_ledger_size(const struct jm_ledger *ledger) {
    return ledger->schedule.count + ledger->stay_count;
}

/* Coarsens the schedule and the stays until they have at most that many items, or cannot shrink. */
void jm_ledger_blur(struct jm_ledger *ledger, size_t most);

/* Adds later to *sum, which is made if it is NULL. False when memory is short. */
bool jm_past_add(struct jm_past **sum, const struct jm_past *later, size_t meter_count);
struct jm_past *jm_past_new(size_t meter_count);

void jm_ledger_free(struct jm_ledger *ledger);

#endif
