#include "session/step_watch.h"

#include <math.h>

#include "timeline/counter.h"

static const int64_t SEARCH_GAP_NS = 3 * JM_MS;
static const int64_t SLOW_SEARCH_GAP_NS = 10 * JM_MS;
static const int64_t SEARCH_AGAIN_NS = 20 * JM_S;
static const int64_t LEAST_LEAD_IN_NS = 100 * JM_MS;
static const double READS_PER_DATING = 7.5;
enum { RESTLESS = 8 }; /* reads in a row with a new value, which show a counter that has no steps */

void jm_step_watch_start(struct jm_step_watch *watch, int64_t now_ns, int64_t expected_period_ns) {
    *watch = (struct jm_step_watch){.expected_period_ns = expected_period_ns,
                                    .started_ns = now_ns,
                                    .search_started_ns = now_ns,
                                    .moved_ns = now_ns};
}

enum jm_step jm_step_watch_add(struct jm_step_watch *watch, const struct jm_reading *reading) {
    const struct jm_change change = {watch->asked_ns, reading->asked_ns, reading->answered_ns,
                                     watch->was_still};
    const double rise_j = ((double)reading->energy_uj - (double)watch->energy_uj) / 1e6;
    watch->asked_ns = reading->asked_ns;
    watch->energy_uj = reading->energy_uj;
    if (change.after_ns == 0 || rise_j == 0) {
        watch->was_still = change.after_ns != 0;
        watch->restless_reads = 0;
        return JM_NO_STEP;
    }
    const int64_t index = watch->grid.index;
    const bool was_locked = watch->grid.locked;
    const enum jm_dating dating = jm_cadence_add(&watch->grid, &change);
    if (was_locked && !watch->grid.locked) {
        watch->search_started_ns = reading->answered_ns;
        watch->restless_reads = 0;
    }
    if (dating == JM_REFINED) {
        watch->early_steps = 0;
    } else if (watch->is_dating && !watch->was_still && watch->early_steps < 8) {
        watch->early_steps++;
    }
    watch->restless_reads += watch->restless_reads < RESTLESS;
    watch->moved_ns = reading->answered_ns;
    watch->ever_moved = true;
    watch->was_still = watch->is_dating = false;
    if (!watch->grid.locked) {
        return JM_STEADY_STEP;
    }
    const double before_w = watch->step_w;
    watch->step_w = rise_j / watch->grid.period_s / (double)jm_max_ns(watch->grid.index - index, 1);
    return was_locked && fabs(watch->step_w - before_w) > 0.05 * before_w ? JM_CHANGING_STEP : JM_STEADY_STEP;
}

static int64_t search_gap_ns(struct jm_step_watch *watch, int64_t now_ns, int64_t gap_ns) {
    if (now_ns - watch->search_started_ns > SEARCH_AGAIN_NS) {
        watch->search_started_ns = now_ns;
        watch->restless_reads = 0;
    }
    const int64_t searched_ns = now_ns - watch->search_started_ns;
    if (watch->restless_reads >= RESTLESS || searched_ns > JM_LONGEST_LEAD_IN_NS) {
        return gap_ns;
    }
    return searched_ns < 400 * JM_MS ? SEARCH_GAP_NS : SLOW_SEARCH_GAP_NS;
}

/* Steps that are yet to be skipped do not age a date that is merely not the finest. Else, with reads a second
 * apart on a busy machine, every step would be dated. For the same reason a date ages by reads, and is
 * renewed as soon as they come closer. */
static bool needs_dating(const struct jm_step_watch *watch, int64_t index, int64_t gap_ns) {
    const struct jm_cadence *grid = &watch->grid;
    const double aged_s = (double)(grid->index + 1 - grid->base_index) * grid->period_s;
    const double since_s = (double)(index - grid->base_index) * grid->period_s;
    const double sd_s = jm_cadence_sd_s(grid, index);
    const double reads_s = READS_PER_DATING * jm_seconds(gap_ns);
    return grid->doubt > 0 || watch->early_steps > 0 || since_s > fmax(3, reads_s) ||
           sd_s > 0.015 * grid->period_s ||
           (sd_s > 0.00035 && (grid->dated < 12 || aged_s > fmax(0.75, reads_s)));
}

int64_t jm_step_watch_next_ns(struct jm_step_watch *watch, int64_t now_ns, int64_t gap_ns) {
    const struct jm_cadence *grid = &watch->grid;
    if (!grid->locked) {
        return now_ns + search_gap_ns(watch, now_ns, gap_ns);
    }
    const int64_t period_ns = jm_nanoseconds(grid->period_s);
    const int64_t index = grid->index + 1;
    const int64_t step_ns = jm_cadence_time_ns(grid, index);
    const int64_t margin_ns = jm_cadence_margin_ns(grid, index);
    const int64_t skipped = gap_ns / jm_max_ns(period_ns * 9 / 10, 90 * JM_MS) - 1;
    watch->is_dating = watch->is_dating || needs_dating(watch, index + jm_max_ns(skipped, 0), gap_ns);
    if (now_ns > step_ns + margin_ns) {
        /* Overdue. The longer it stays away, the less a close look is worth. */
        return now_ns + jm_min_ns(jm_max_ns((now_ns - step_ns) / 4, JM_MS), jm_max_ns(period_ns, gap_ns));
    }
    if (watch->is_dating) {
        /* Polls that kept their place on the grid would err the same way each time, and never average out. */
        const int64_t dither_ns = grid->dated % 1000 * 618 % 1000 * JM_US;
        const int64_t lead_ns =
            jm_min_ns(margin_ns * (INT64_C(1) << watch->early_steps) + dither_ns, period_ns * 3 / 4);
        return now_ns < step_ns - lead_ns ? step_ns - lead_ns
                                          : now_ns + jm_max_ns(jm_min_ns(lead_ns / 4, SEARCH_GAP_NS), JM_MS);
    }
    /* With steps skipped, only a read well clear of all of them shows which it has seen. */
    return skipped > 0 ? step_ns + skipped * period_ns + period_ns / 2 : step_ns + margin_ns;
}

int64_t jm_step_watch_ready_ns(const struct jm_step_watch *watch, int64_t now_ns) {
    const int64_t earliest_ns = watch->started_ns + LEAST_LEAD_IN_NS;
    if (watch->grid.locked) {
        /* Clear of the step, which must be seen to hold none of the work, and early in the next. */
        const int64_t clear_ns = jm_min_ns(jm_nanoseconds(0.3 * watch->grid.period_s), 30 * JM_MS);
        return jm_max_ns(jm_cadence_time_ns(&watch->grid, watch->grid.index) + clear_ns, earliest_ns);
    }
    if (watch->restless_reads >= RESTLESS) {
        return earliest_ns;
    }
    const bool should_have_moved = !watch->ever_moved && watch->expected_period_ns > 0;
    const int64_t patience_ns =
        should_have_moved ? 3 * watch->expected_period_ns + LEAST_LEAD_IN_NS : JM_LONGEST_LEAD_IN_NS;
    return now_ns - watch->started_ns >= patience_ns ? now_ns : 0;
}
