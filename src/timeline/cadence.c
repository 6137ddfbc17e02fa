#include "timeline/cadence.h"

#include <math.h>

#include "base/units.h"

static const double CLOSE_BRACKET_S = 0.025; /* wider ones cannot start a grid */
static const double FIRST_JITTER_S = 0.0007;
static const double LEAST_JITTER_S = 0.0001;
static const double SLIP_S = 0.003;
static const double PHASE_DRIFT_S = 2e-5; /* a step: the sensor's clock is not the host's */
static const double PERIOD_DRIFT_S = 3e-7;
enum { DOUBT_PER_MISS = 3, DOUBT_LIMIT = 8 };

static double width_s(const struct jm_change *change) {
    return jm_seconds(change->answered_ns - change->after_ns);
}

static int64_t middle_ns(const struct jm_change *change) {
    return change->after_ns + (change->answered_ns - change->after_ns) / 2;
}

static double bracket_var(const struct jm_change *change) {
    return width_s(change) * width_s(change) / 12;
}

int64_t jm_cadence_time_ns(const struct jm_cadence *grid, int64_t index) {
    return grid->base_ns + jm_nanoseconds((double)(index - grid->base_index) * grid->period_s);
}

int64_t jm_cadence_index_at(const struct jm_cadence *grid, int64_t at_ns) {
    return grid->base_index + (int64_t)floor(jm_seconds(at_ns - grid->base_ns) / grid->period_s);
}

static double variance_at(const struct jm_cadence *grid, int64_t index) {
    const double steps = (double)(index - grid->base_index);
    return grid->base_var + 2 * steps * grid->cross_var + steps * steps * grid->period_var +
           fabs(steps) * PHASE_DRIFT_S * PHASE_DRIFT_S;
}

double jm_cadence_sd_s(const struct jm_cadence *grid, int64_t index) {
    return sqrt(fmax(variance_at(grid, index), 0));
}

int64_t jm_cadence_margin_ns(const struct jm_cadence *grid, int64_t index) {
    const double margin_s = 3 * sqrt(fmax(variance_at(grid, index), 0) + grid->jitter_var) + 0.0005;
    return jm_nanoseconds(fmin(margin_s, grid->period_s / 3));
}

static void lock(struct jm_cadence *grid, double period_s, double period_var, double cross_var) {
    grid->locked = true;
    grid->has_first = false;
    grid->epoch++;
    grid->index = grid->base_index = 0;
    grid->period_s = period_s;
    grid->period_var = period_var;
    grid->cross_var = cross_var;
    grid->jitter_var = FIRST_JITTER_S * FIRST_JITTER_S;
    grid->lean_s = 0;
    grid->dated = 1;
    grid->doubt = 0;
}

/* Two closely bracketed steps in a row give the period; with a hint, one is enough. */
static enum jm_dating acquire(struct jm_cadence *grid, const struct jm_change *change) {
    const bool close = change->was_still && width_s(change) <= CLOSE_BRACKET_S;
    const bool had_first = grid->has_first;
    const double first_var = grid->base_var;
    const double since_s = jm_seconds(middle_ns(change) - grid->base_ns);
    grid->has_first = close;
    grid->base_ns = middle_ns(change);
    grid->base_var = bracket_var(change) + FIRST_JITTER_S * FIRST_JITTER_S;
    if (close && grid->hint_s > 0) {
        lock(grid, grid->hint_s, pow(0.02 * grid->hint_s, 2), 0);
    } else if (close && had_first && width_s(change) < 0.7 * since_s) {
        lock(grid, since_s, first_var + grid->base_var, grid->base_var);
    }
    return grid->locked ? JM_REFINED : JM_UNDATED;
}

static void refine(struct jm_cadence *grid, int64_t index, const struct jm_change *change) {
    const double steps = (double)(index - grid->base_index);
    double base_var = variance_at(grid, index);
    const double cross_var = grid->cross_var + steps * grid->period_var;
    double period_var = grid->period_var + steps * PERIOD_DRIFT_S * PERIOD_DRIFT_S;
    const int64_t predicted_ns = jm_cadence_time_ns(grid, index);
    const double late_s = jm_seconds(middle_ns(change) - predicted_ns);
    const double expected_var = base_var + bracket_var(change);

    /* Jitter has no side. Steps that keep coming early, or late, show that the grid itself is off. */
    grid->lean_s += 0.3 * (late_s - grid->lean_s);
    if (grid->lean_s * grid->lean_s > expected_var + grid->jitter_var) {
        base_var += 4 * grid->lean_s * grid->lean_s;
        period_var += pow(grid->lean_s / 100, 2);
        grid->lean_s = 0;
    }
    const double learning = fmax(1.0 / (grid->dated + 2), 0.1);
    grid->jitter_var += learning * (fmin(late_s * late_s, 6 * (expected_var + grid->jitter_var)) -
                                    expected_var - grid->jitter_var);
    grid->jitter_var = fmax(grid->jitter_var, LEAST_JITTER_S * LEAST_JITTER_S);

    const double total_var = base_var + bracket_var(change) + grid->jitter_var;
    grid->base_index = index;
    grid->base_ns = predicted_ns + jm_nanoseconds(late_s * base_var / total_var);
    grid->period_s += late_s * cross_var / total_var;
    grid->base_var = base_var - base_var * base_var / total_var;
    grid->cross_var = cross_var - base_var * cross_var / total_var;
    grid->period_var = period_var - cross_var * cross_var / total_var;
    grid->dated++;
}

static enum jm_dating miss(struct jm_cadence *grid, const struct jm_change *change) {
    grid->index = jm_max_ns(grid->index, jm_cadence_index_at(grid, change->asked_ns));
    grid->doubt += DOUBT_PER_MISS;
    grid->locked = grid->doubt < DOUBT_LIMIT;
    return JM_UNDATED;
}

static enum jm_dating add_close(struct jm_cadence *grid, const struct jm_change *change) {
    const int64_t index = jm_cadence_index_at(grid, middle_ns(change) + jm_nanoseconds(grid->period_s / 2));
    const double off_s = fabs(jm_seconds(middle_ns(change) - jm_cadence_time_ns(grid, index)));
    /* Further off than this, the grid has slipped: bending it would misdate the steps before. */
    const double allowed_s =
        SLIP_S + width_s(change) / 2 + 4 * sqrt(fmax(variance_at(grid, index), 0) + grid->jitter_var);
    if (index <= grid->base_index || off_s > allowed_s || jm_cadence_sd_s(grid, index) > grid->period_s / 4) {
        return miss(grid, change);
    }
    refine(grid, index, change);
    grid->index = index;
    grid->doubt -= grid->doubt > 0;
    grid->locked = grid->period_s > 0.001;
    return grid->locked ? JM_REFINED : JM_UNDATED;
}

enum jm_dating jm_cadence_add(struct jm_cadence *grid, const struct jm_change *change) {
    if (!grid->locked) {
        return acquire(grid, change);
    }
    if (width_s(change) <= fmin(CLOSE_BRACKET_S, 0.7 * grid->period_s)) {
        return add_close(grid, change);
    }
    const int64_t margin_ns = jm_cadence_margin_ns(grid, jm_cadence_index_at(grid, change->asked_ns));
    const int64_t earliest =
        jm_max_ns(jm_cadence_index_at(grid, change->asked_ns - margin_ns), grid->index + 1);
    const int64_t latest = jm_cadence_index_at(grid, change->answered_ns + margin_ns);
    grid->index = earliest;
    if (earliest > latest) {
        return miss(grid, change);
    }
    return earliest == latest ? JM_ON_GRID : JM_AMBIGUOUS;
}
