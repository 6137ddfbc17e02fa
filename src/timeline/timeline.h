/* Readings and marks in, joules with an error bar out. No I/O, no clock, no threads.
 *
 * Only the last half minute or so is kept. Older time is folded into fixed-size figures for whatever still
 * needs it, so that memory does not grow. The same input in the same order gives the same figures. */
#ifndef JM_TIMELINE_TIMELINE_H
#define JM_TIMELINE_TIMELINE_H

#include "timeline/ledger.h"
#include "timeline/trace.h"

struct jm_timeline_meter {
    struct jm_model model;
    bool counted;
    struct jm_trace *trace; /* of the folded time; NULL unless wanted */
};

/* A cache for peaks: for each even bin from kept_ns, each meter's power and then the total. NAN until needed.
 */
struct jm_profile {
    JM_ARRAY(float) watts;
    int64_t bin_ns;
};

struct jm_timeline {
    JM_ARRAY(struct jm_timeline_meter) meters;
    struct jm_ledger ledger;
    int64_t now_ns;      /* the latest instant heard of; the owner may move it on */
    int64_t kept_ns;     /* readings reach back to here */
    int64_t folded_ns;   /* time before this is in the pasts */
    int64_t folding_ns;  /* up to where a fold is under way; else 0 */
    int64_t fold_due_ns; /* when a fold first had to wait for a meter; else 0 */
    bool is_closed;      /* no more readings will come */
    bool ran_out_of_memory;
    bool keeps_fits; /* while the owner sets it, newer readings wait, and figures are predicted further */
    struct jm_past *scratch;
    struct jm_profile profile;
};

/* These two are false when memory is short. All meters come before the first mark or reading. */
bool jm_timeline_start(struct jm_timeline *timeline, int64_t origin_ns);
bool jm_timeline_add_meter(struct jm_timeline *timeline, const struct jm_sensor_facts *facts, bool counted,
                           bool traced);
void jm_timeline_free(struct jm_timeline *timeline);

void jm_timeline_read(struct jm_timeline *timeline, size_t meter, const struct jm_reading *reading);
void jm_timeline_mark(struct jm_timeline *timeline, const struct jm_mark *mark);

/* Figures that end by this instant are final, for every counted meter that still answers. */
int64_t jm_timeline_final_ns(struct jm_timeline *timeline);

/* The latest instant that all those meters have covered. */
int64_t jm_timeline_covered_ns(struct jm_timeline *timeline);

/* Fits again each meter whose last fit is not final up to needed_ns, as every figure does by itself. */
void jm_timeline_refresh(struct jm_timeline *timeline, int64_t needed_ns);

/* Call it when the schedule has changed in time that the readings cover. */
void jm_timeline_forget_fits(struct jm_timeline *timeline);

/* Fits all the data again. */
void jm_timeline_refit(struct jm_timeline *timeline);

/* The figures hold until the next call on the timeline. An open phase counts up to now. */
const struct jm_past *jm_timeline_phase(struct jm_timeline *timeline, const struct jm_phase_entry *phase);
const struct jm_past *jm_timeline_name(struct jm_timeline *timeline, const struct jm_name_entry *name);
/* NULL if the span starts too long ago. */
const struct jm_past *jm_timeline_between(struct jm_timeline *timeline, struct jm_span span);

/* A meter's trace up to now, to release with free(). NULL if it has none, or memory is short. */
struct jm_trace *jm_timeline_trace(struct jm_timeline *timeline, size_t meter);

/* Fills the scratch with the figures of stays that the readings still reach. For the timeline's own files. */
void jm_timeline_measure(struct jm_timeline *timeline, const struct jm_stay *stays, size_t count,
                         bool is_total);

/* Adds the peaks within the span to those figures. */
void jm_timeline_find_peaks(struct jm_timeline *timeline, struct jm_span span);

#endif
