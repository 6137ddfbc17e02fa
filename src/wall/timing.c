/* From times as written to seconds in rising order. */
#include <math.h>

#include "stats/quantile.h"
#include "wall/reader.h"

#define DAY_S 86400.0
#define SPREADSHEET_1970 25569.0 /* days */

static void reverse_if_falling(struct wall_log *log) {
    struct wall_point *points = log->points.at;
    size_t rises = 0, falls = 0;
    for (size_t i = 1; i < log->points.count; i++) {
        rises += points[i].at_s > points[i - 1].at_s;
        falls += points[i].at_s < points[i - 1].at_s;
    }
    for (size_t low = 0, high = log->points.count - 1; falls > rises && low < high; low++, high--) {
        const struct wall_point swapped = points[low];
        points[low] = points[high];
        points[high] = swapped;
    }
}

/* Of the steps forward; 0 if there is none. */
static bool find_median_step(const struct wall_log *log, double *median) {
    double *steps = calloc(log->points.count + 1, sizeof *steps);
    size_t count = 0;
    if (steps == NULL) {
        return wall_fail("out of memory");
    }
    for (size_t i = 1; i < log->points.count; i++) {
        steps[count] = log->points.at[i].at_s - log->points.at[i - 1].at_s;
        count += steps[count] > 0;
    }
    jm_spread_of(steps, count);
    /* The lower of two, so that one gap among three rows is still a gap. */
    *median = count > 0 ? steps[(count - 1) / 2] : 0;
    free(steps);
    return true;
}

static void scale(struct wall_log *log, double origin, double unit_s) {
    for (size_t i = 0; i < log->points.count; i++) {
        log->points.at[i].at_s = (log->points.at[i].at_s - origin) * unit_s;
    }
}

/* In an hour that the clocks repeat, rows belong to its second pass once their times have jumped back. */
static bool convert_local_times(struct wall_reader *reader) {
    struct wall_log *log = reader->log;
    size_t undecided_line = 0;
    bool second_pass = false;
    double previous_s = -INFINITY;
    for (size_t i = 0; i < log->points.count; i++) {
        struct wall_point *point = &log->points.at[i];
        double instants[2];
        const int count = wall_zone_instants(&reader->options->zone, point->at_s, instants);
        if (count == 0) {
            return wall_fail("line %zu: its time was skipped when the clocks went forward for daylight "
                             "saving; give the log's zone with --wall-zone, as in +01:00",
                             point->line);
        }
        if (count == 1 && undecided_line != 0) {
            break;
        }
        second_pass =
            count == 2 && (second_pass || point->at_s < previous_s - (instants[1] - instants[0]) / 3);
        undecided_line = count == 1 || second_pass ? 0 : point->line;
        previous_s = point->at_s;
        point->at_s = instants[second_pass];
    }
    log->zone_is_assumed = !reader->options->zone.is_given;
    return undecided_line == 0 ||
           wall_fail("line %zu: its time came twice when the clocks went back from daylight saving; give the "
                     "log's offset with --wall-zone, as in +02:00",
                     undecided_line);
}

/* Unix time since 2001, whatever its unit; else 0. */
static double unix_unit_s(double value) {
    static const double units_s[] = {1, 1e-3, 1e-6, 1e-9};
    for (size_t i = 0; i < JM_COUNT_OF(units_s); i++) {
        if (value * units_s[i] >= 1e9 && value * units_s[i] < 5e9) {
            return units_s[i];
        }
    }
    return 0;
}

static bool convert_numbers(struct wall_reader *reader) {
    struct wall_log *log = reader->log;
    const double first = wall_first_s(log);
    double step = 0, unit_s = reader->options->time_unit_s > 0 ? reader->options->time_unit_s
                                                               : reader->columns.time_heading.time_unit_s;
    if (!find_median_step(log, &step)) {
        return false;
    }
    const bool may_be_days = first > 36526 && first < 73050 && wall_last_s(log) < 73050 && step > 0;
    unit_s = unit_s > 0 ? unit_s : may_be_days && step < 0.002 ? DAY_S : unix_unit_s(first);
    if (unit_s == 0 && (may_be_days || step > 60)) {
        return wall_fail("line %zu: the time '%s' has no unit; give --wall-time-unit s, ms, min, h or days",
                         reader->times.first_line, reader->times.first_text);
    }
    if (unit_s == 0) {
        wall_note(log, "its times have no unit, and were read as seconds; --wall-time-unit sets another");
        unit_s = 1;
    }
    const bool is_spreadsheet_date = unit_s == DAY_S && may_be_days;
    scale(log, is_spreadsheet_date ? SPREADSHEET_1970 : 0, unit_s);
    if (fabs(wall_first_s(log)) > 1e10 || fabs(wall_last_s(log)) > 1e10) {
        return wall_fail("line %zu: times such as '%s' run over centuries; check --wall-time-unit",
                         reader->times.first_line, reader->times.first_text);
    }
    log->is_dated = is_spreadsheet_date || wall_first_s(log) >= 1e9;
    for (size_t i = 0; is_spreadsheet_date && i < log->points.count; i++) {
        /* Days in decimals hit a second only nearly. */
        log->points.at[i].at_s = fmax(fmin(round(log->points.at[i].at_s * 1e3) / 1e3, 1e10), 0);
    }
    if (is_spreadsheet_date && reader->columns.time_heading.has_offset) {
        scale(log, (double)reader->columns.time_heading.offset_s, 1);
        return true;
    }
    return !is_spreadsheet_date || convert_local_times(reader);
}

static void carry_over_midnight(struct wall_log *log) {
    for (size_t i = 1; i < log->points.count; i++) {
        struct wall_point *point = &log->points.at[i];
        const double back_s = point[-1].at_s - point->at_s;
        point->at_s += back_s > DAY_S * 0.75 ? DAY_S * ceil((back_s - DAY_S / 4) / DAY_S) : 0;
    }
}

static bool convert(struct wall_reader *reader) {
    struct wall_log *log = reader->log;
    switch (reader->times.kind) {
    case WALL_NUMBERS:
        return convert_numbers(reader);
    case WALL_CLOCKS:
        carry_over_midnight(log);
        return true;
    case WALL_DATES:
        log->is_dated = true;
        return reader->times.zoned_count > 0 || convert_local_times(reader);
    default:
        return true;
    }
}

static void space_evenly(struct wall_reader *reader) {
    struct wall_log *log = reader->log;
    const double period_s = reader->options->period_s > 0 ? reader->options->period_s : 1;
    if (reader->options->period_s == 0) {
        wall_note(log, "it has no times, so the logger's usual second between records was assumed; "
                       "--wall-period sets another");
    }
    for (size_t i = 0; i < log->points.count; i++) {
        log->points.at[i].at_s = (double)i * period_s;
    }
}

static bool check_order(const struct wall_log *log) {
    for (size_t i = 1; i < log->points.count; i++) {
        const struct wall_point *point = &log->points.at[i];
        if (point->at_s < point[-1].at_s) {
            return wall_fail("line %zu: the time goes back by %.6g s; if the clocks changed for daylight "
                             "saving, give --wall-zone, as in Europe/Berlin; else sort the rows by time",
                             point->line, point[-1].at_s - point->at_s);
        }
    }
    return true;
}

/* One value for rows of one time. */
static double merged_value(enum wall_rows rows, const struct wall_point *first, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += first[i].value;
    }
    return rows == WALL_SAMPLED ? sum / (double)count : rows == WALL_INTERVAL ? sum : first[count - 1].value;
}

static bool merge_equal_times(struct wall_log *log) {
    struct wall_point *points = log->points.at;
    const size_t count = log->points.count;
    size_t kept = 0, differing_line = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (end = first + 1; end < count && points[end].at_s == points[first].at_s; end++) {
            differing_line = differing_line == 0 && points[end].value != points[first].value
                                 ? points[end].line
                                 : differing_line;
        }
        const double value = merged_value(log->rows, &points[first], end - first);
        points[kept] = points[first];
        points[kept++].value = value;
    }
    log->points.count = kept;
    if (!find_median_step(log, &log->step_s)) {
        return false;
    }
    if (kept < 2 || (log->step_s >= 59 && kept <= count * 2 / 3)) {
        log->lacks_rows = kept < 2 && count < 20;
        return wall_fail("its %zu rows have only %zu different time%s, as when a spreadsheet drops the "
                         "seconds; export it again, or give --wall-period S",
                         count, kept, kept == 1 ? "" : "s");
    }
    if (differing_line != 0 && (log->rows == WALL_SAMPLED || log->rows == WALL_INTERVAL)) {
        wall_note(log,
                  "rows that share a time, as on line %zu, were %s; if they come from several meters, keep "
                  "one meter's rows",
                  differing_line, log->rows == WALL_SAMPLED ? "averaged" : "added up");
    }
    return true;
}

/* A held log keeps those between readings, since they end the reading before. */
static void drop_missing(struct wall_log *log) {
    size_t kept = 0;
    for (size_t i = 0; i < log->points.count; i++) {
        if (!isnan(log->points.at[i].value) ||
            (log->rows == WALL_HELD && kept > 0 && !isnan(log->points.at[kept - 1].value))) {
            log->points.at[kept++] = log->points.at[i];
        }
    }
    log->points.count = kept;
}

static void drop_missing_end(struct wall_log *log) {
    while (log->points.count > 0 && isnan(jm_array_last(&log->points)->value)) {
        log->points.count--;
    }
}

bool wall_put_in_time(struct wall_reader *reader) {
    struct wall_log *log = reader->log;
    if (reader->times.kind == WALL_NO_TIMES) {
        space_evenly(reader);
    }
    reverse_if_falling(log);
    if (!convert(reader) || !check_order(log)) {
        return false;
    }
    drop_missing(log);
    drop_missing_end(log);
    if (!merge_equal_times(log)) {
        return false;
    }
    return !isnan(log->points.at[0].value) ||
           wall_fail("line %zu: one time has both a reading and none; remove one of the rows",
                     log->points.at[0].line);
}
