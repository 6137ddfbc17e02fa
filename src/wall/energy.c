/* The energy in a stretch of a log. */
#include <math.h>

#include "wall/wall.h"

#define HOUR_S 3600.0
#define MOST_MISSING_SHARE 0.02
/* A plug reports a change about this late. */
#define HELD_DELAY_S 1.0

struct sum {
    const struct wall_log *log;
    double from_s, to_s;
    double wh, squared_err_wh;
};

bool wall_covers(const struct wall_log *log, double from_s, double to_s) {
    const double missing_s = fmax(wall_first_s(log) - from_s, 0) + fmax(to_s - wall_last_s(log), 0);
    return missing_s <= fmin(2 * log->step_s, MOST_MISSING_SHARE * (to_s - from_s));
}

static void add(struct sum *sum, double wh, double err_wh) {
    sum->wh += wh;
    sum->squared_err_wh += err_wh * err_wh;
}

static bool check_gap(const struct wall_log *log, const struct wall_point *before,
                      const struct wall_point *after) {
    const double gap_s = after->at_s - before->at_s;
    return gap_s <= log->max_gap_s ||
           wall_fail("there is a gap of %.6g s without a reading, between lines %zu and %zu; --wall-max-gap "
                     "%.0f bridges it%s",
                     gap_s, before->line, after->line, ceil(gap_s),
                     log->rows == WALL_SAMPLED ? ", and --wall-rows held suits a meter that logs only changes"
                                               : "");
}

/* Between two samples the power may have changed at any moment. */
static bool add_sampled(struct sum *sum, const struct wall_point *before, double from_s, double to_s) {
    const struct wall_point *after = before + 1;
    const double step_s = after->at_s - before->at_s, change_w = after->value - before->value;
    const double middle_w = before->value + change_w * ((from_s + to_s) / 2 - before->at_s) / step_s;
    add(sum, middle_w * (to_s - from_s) / HOUR_S, change_w * fmin(to_s - from_s, step_s / 2) / HOUR_S);
    return check_gap(sum->log, before, after);
}

static bool add_held(struct sum *sum, const struct wall_point *before, double from_s, double to_s) {
    const struct wall_point *known = before, *next = before + 1;
    while (isnan(known->value)) {
        known--;
    }
    while (isnan(next->value)) {
        next++;
    }
    const bool is_missing = known != before;
    const double open_s = is_missing ? to_s - from_s : fmin(to_s - from_s, HELD_DELAY_S);
    add(sum, known->value * (to_s - from_s) / HOUR_S, (next->value - known->value) * open_s / HOUR_S);
    return !is_missing || check_gap(sum->log, known + 1, next);
}

static bool refuse_fall(const struct wall_point *after) {
    return wall_fail("line %zu: the running total falls from %.10g Wh to %.10g Wh; give --wall-rows "
                     "resetting if it resets to 0, "
                     "or --wall-rows interval if each row holds the energy since the one before",
                     after->line, after[-1].value, after->value);
}

static bool add_counted(struct sum *sum, const struct wall_point *before, double from_s, double to_s) {
    const struct wall_point *after = before + 1;
    const enum wall_rows rows = sum->log->rows;
    const bool falls = rows != WALL_INTERVAL && after->value < before->value;
    const double wh = rows == WALL_INTERVAL || falls ? after->value : after->value - before->value;
    const double share = (to_s - from_s) / (after->at_s - before->at_s);
    /* What a total gained between its last row and its reset is lost: about one step's worth. */
    const double lost_wh = falls && before > sum->log->points.at ? fabs(before->value - before[-1].value) : 0;
    add(sum, wh * share, wh * fmin(share, 1 - share) + lost_wh);
    if (falls && rows == WALL_TOTAL) {
        return refuse_fall(after);
    }
    if (falls && after->value > before->value / 2) {
        return wall_fail("line %zu: the running total falls from %.10g Wh to %.10g Wh, which is no reset to "
                         "0; correct or remove the row",
                         after->line, before->value, after->value);
    }
    /* A total counts on through a gap, unless the stretch ends in it. */
    return (share >= 1 && !falls && rows != WALL_INTERVAL) || check_gap(sum->log, before, after);
}

/* Energy per row can rise by chance all through a short stretch, so the whole log is asked. */
static bool check_is_total(const struct wall_log *log) {
    const struct wall_point *first_fall = NULL;
    size_t falls = 0;
    for (size_t i = log->points.count - 1; i > 0; i--) {
        if (log->points.at[i].value < log->points.at[i - 1].value) {
            first_fall = &log->points.at[i];
            falls++;
        }
    }
    return falls < 2 || falls * 10 < log->points.count || refuse_fall(first_fall);
}

bool wall_energy_between(const struct wall_log *log, double from_s, double to_s, struct wall_energy *energy) {
    struct sum sum = {log, fmax(from_s, wall_first_s(log)), fmin(to_s, wall_last_s(log)), 0, 0};
    if (log->rows == WALL_TOTAL && !check_is_total(log)) {
        return false;
    }
    for (const struct wall_point *before = log->points.at; before < jm_array_last(&log->points); before++) {
        const double start_s = fmax(before->at_s, sum.from_s), end_s = fmin(before[1].at_s, sum.to_s);
        if (end_s > start_s && !(log->rows == WALL_SAMPLED ? add_sampled
                                 : log->rows == WALL_HELD  ? add_held
                                                           : add_counted)(&sum, before, start_s, end_s)) {
            return false;
        }
    }
    const double seen_s = sum.to_s - sum.from_s;
    if (!(seen_s > 0)) {
        return wall_fail("the stretch has no length; measure for longer");
    }
    if (sum.wh == 0 && log->rows == WALL_TOTAL) {
        return wall_fail("the running total does not move, in steps of %g Wh; measure for longer, or give "
                         "--wall-rows interval if each row holds the energy since the one before",
                         log->resolution);
    }
    const double missed_wh = sum.wh * ((to_s - from_s) / seen_s - 1);
    const double rounding_wh = log->rows == WALL_INTERVAL ? log->resolution / 2 * seen_s / log->step_s
                               : log->rows >= WALL_TOTAL  ? log->resolution
                                                          : log->resolution / 2 * seen_s / HOUR_S;
    *energy =
        (struct wall_energy){sum.wh + missed_wh, sqrt(sum.squared_err_wh) + rounding_wh + fabs(missed_wh)};
    return true;
}
