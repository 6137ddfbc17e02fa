/* The course of a profile: which trial comes next, and what those so far say. No I/O, no clock, no state.
 *
 * A course is retraced from its start for every question. Its code asks for trials one after another, gets
 * those that were run, and comes to a halt at the first that was not: that one is the next to run.
 */
#ifndef JM_PROFILE_COURSE_H
#define JM_PROFILE_COURSE_H

#include "base/array.h"
#include "profile/judge.h"

enum { JM_MOST_DURATIONS = 256 };

/* At least one; they rise. */
struct jm_durations {
    double at[JM_MOST_DURATIONS];
    size_t count;
};

enum jm_profile_method { JM_SWEEP_WINDOWS, JM_SWEEP_COOLDOWNS, JM_SWEEP_BOTH, JM_SEARCH };

struct jm_plan {
    enum jm_profile_method method;
    struct jm_durations windows_s, cooldowns_s;
    size_t trials, warmup_trials;
    double warmup_iterations, iteration_s;
    struct jm_thresholds thresholds;
};

/* Cool down, warm up, then measure that many iterations. */
struct jm_order {
    struct jm_setting setting;
    double warmup_iterations, iterations;
    bool is_discarded; /* it only brings the card up to temperature */
};

/* A sweep's entries, shortest first, or the search's in the order tried. */
struct jm_profile_report {
    enum jm_profile_method method; /* never JM_SWEEP_BOTH */
    JM_ARRAY(struct jm_entry) entries;
    ptrdiff_t reference, best; /* indices, or -1 */
};

struct jm_course {
    const struct jm_plan *plan;
    const struct jm_trial *trials;
    size_t trial_count, trials_used;
    bool is_halted, ran_out_of_memory;
    struct jm_order next; /* if it is halted */
    double left_s;        /* NAN for a search */
    struct jm_profile_report reports[2];
    size_t report_count;
};

/* False when memory is short. Either way, free the course. */
bool jm_course_retrace(struct jm_course *course, const struct jm_plan *plan, const struct jm_trial *trials,
                       size_t count);
void jm_course_free(struct jm_course *course);

/* ---- For the sweeps and the search ---- */

struct jm_order jm_order_for(const struct jm_plan *plan, struct jm_setting setting);
double jm_order_busy_s(const struct jm_plan *plan, struct jm_order order);

/* The longest window after the longest cooldown, which every other setting is held against. */
struct jm_setting jm_reference_setting(const struct jm_plan *plan);

/* False if that trial is yet to run. */
bool jm_course_take(struct jm_course *course, struct jm_order order);

/* Adds to the latest report. False when memory is short. */
bool jm_course_note(struct jm_course *course, struct jm_entry entry);

void jm_course_search(struct jm_course *course);

#endif
