/* Finds how a log writes its times, and reads them. */
#include <math.h>

#include "base/text.h"
#include "wall/reader.h"

#define DAY_S 86400.0

static const char *const ORDER_NAMES[] = {"", "dmy", "mdy", "ymd"};

void wall_time_text(const struct wall_reader *reader, const struct wall_row *row,
                    char text[2 * WALL_CELL_SIZE]) {
    const char *clock = wall_cell(row, reader->columns.clock);
    jm_format_text(text, 2 * (size_t)WALL_CELL_SIZE, "%s%s%s", wall_cell(row, reader->columns.time),
                   *clock != '\0' ? " " : "", clock);
}

bool wall_is_time(const char *text) {
    struct wall_stamp stamp;
    return wall_parse_stamp(text, &stamp) || wall_is_number(text);
}

/* 20250817140530 is a date, and 1.000.000 a number. */
static bool parse_as_stamp(const char *text, struct wall_stamp *stamp) {
    return wall_parse_stamp(text, stamp) && (stamp->has_clock || !wall_is_number(text));
}

static bool survey_date(struct wall_reader *reader, const struct wall_stamp *stamp, const char *text,
                        size_t line) {
    struct wall_times *times = &reader->times;
    const enum wall_date_order given = reader->options->date_order;
    const bool year_leads = stamp->orders == 1U << WALL_YMD;
    const unsigned allowed = given != WALL_ANY_ORDER && !year_leads ? 1U << given : stamp->orders;
    double seconds[WALL_YMD + 1] = {0};
    unsigned valid = 0;
    for (enum wall_date_order order = WALL_DMY; order <= WALL_YMD; order++) {
        valid |=
            (allowed >> order & 1) && wall_stamp_seconds(stamp, order, &seconds[order]) ? 1U << order : 0;
    }
    if (valid == 0) {
        return wall_fail("line %zu: '%s' is no date in the calendar%s; correct it, or give --wall-date-order "
                         "dmy, mdy or ymd",
                         line, text, given != WALL_ANY_ORDER ? " in the given order" : "");
    }
    /* A date that can be read in one way only, as with a month's name, settles nothing for the others. */
    if ((stamp->orders & (stamp->orders - 1)) != 0 || given != WALL_ANY_ORDER) {
        times->orders &= year_leads ? ~0U : valid;
        if (times->orders == 0) {
            return wall_fail(
                "line %zu: '%s' has day and month in another order than earlier rows; write all dates alike",
                line, text);
        }
        for (enum wall_date_order a = WALL_DMY; a <= WALL_YMD; a++) {
            for (enum wall_date_order b = WALL_DMY; b <= WALL_YMD; b++) {
                times->order_matters[a][b] |= seconds[a] != seconds[b];
            }
        }
    }
    if (stamp->unknown_zone[0] != '\0' && !stamp->has_offset && !reader->options->zone.is_given) {
        return wall_fail("line %zu: the time zone '%s' is unknown, or has several meanings; give it with "
                         "--wall-zone, as in +05:30",
                         line, stamp->unknown_zone);
    }
    *(stamp->has_offset || reader->columns.time_heading.has_offset ? &times->zoned_count
                                                                   : &times->local_count) += 1;
    return times->zoned_count == 0 || times->local_count == 0 || reader->options->zone.is_given ||
           wall_fail("line %zu: some times name their zone and others do not; give that of the others with "
                     "--wall-zone",
                     line);
}

bool wall_times_survey(struct wall_reader *reader, const char *text, size_t line) {
    struct wall_times *times = &reader->times;
    struct wall_stamp stamp = {0};
    const bool is_stamp = parse_as_stamp(text, &stamp);
    const unsigned kind = !is_stamp ? WALL_NUMBERS : stamp.has_date ? WALL_DATES : WALL_CLOCKS;
    if (times->kind == WALL_NO_TIMES) {
        times->kind = kind;
        times->first = stamp;
        times->first_line = line;
        times->orders = ~0U;
        jm_copy_text(times->first_text, sizeof times->first_text, text);
    }
    if (kind != times->kind) {
        return wall_fail(
            "line %zu: the time '%s' is not written like '%s' on line %zu; write all times alike", line, text,
            times->first_text, times->first_line);
    }
    times->last = stamp;
    times->lacks_seconds |= !stamp.has_seconds;
    if (kind == WALL_NUMBERS) {
        wall_marks_see(&times->marks, text, line);
    }
    return kind != WALL_DATES || survey_date(reader, &stamp, text, line);
}

/* Within a day, since the zone is not yet applied. */
static bool reaches_run(const struct wall_reader *reader, enum wall_date_order order) {
    double first_s = 0, last_s = 0;
    const double run_at = reader->options->run_at;
    return run_at > 0 && wall_stamp_seconds(&reader->times.first, order, &first_s) &&
           wall_stamp_seconds(&reader->times.last, order, &last_s) &&
           run_at > fmin(first_s, last_s) - DAY_S && run_at < fmax(first_s, last_s) + DAY_S;
}

/* Of these orders: the first, if all give the same dates; else WALL_ANY_ORDER. */
static enum wall_date_order sole_order(const struct wall_times *times, unsigned orders) {
    enum wall_date_order first = WALL_ANY_ORDER;
    for (enum wall_date_order order = WALL_DMY; order <= WALL_YMD; order++) {
        if ((orders >> order & 1) && first == WALL_ANY_ORDER) {
            first = order;
        } else if ((orders >> order & 1) && times->order_matters[first][order]) {
            return WALL_ANY_ORDER;
        }
    }
    return first;
}

static bool settle_order(struct wall_reader *reader) {
    struct wall_times *times = &reader->times;
    const bool is_native_ptdaemon = reader->table.format == WALL_PTDAEMON &&
                                    strchr(times->first_text, '/') == NULL && (times->orders >> WALL_MDY & 1);
    times->order = is_native_ptdaemon ? WALL_MDY : sole_order(times, times->orders);
    if (times->order != WALL_ANY_ORDER) {
        return true;
    }
    unsigned reaching = 0;
    for (enum wall_date_order order = WALL_DMY; order <= WALL_YMD; order++) {
        reaching |= reaches_run(reader, order) ? 1U << order : 0;
    }
    times->order = sole_order(times, times->orders & reaching);
    if (times->order == WALL_ANY_ORDER) {
        return wall_fail("line %zu: the date in '%s' is ambiguous, and no row shows the order of day and "
                         "month; give --wall-date-order dmy or mdy%s",
                         times->first_line, times->first_text,
                         times->orders >> WALL_YMD & 1 ? " or ymd" : "");
    }
    wall_note(reader->log,
              "dates such as '%.40s' were read as %s, the only order that reaches the run; --wall-date-order "
              "sets it",
              times->first_text, ORDER_NAMES[times->order]);
    return true;
}

bool wall_times_settle(struct wall_reader *reader) {
    struct wall_times *times = &reader->times;
    const struct wall_marks *marks = &times->marks;
    times->decimal_mark = (char)(marks->comma_line != 0   ? ','
                                 : marks->point_line != 0 ? '.'
                                                          : reader->decimal_mark);
    const double unit_s = reader->options->time_unit_s;
    if (times->kind == WALL_CLOCKS && times->lacks_seconds && unit_s != 60 && unit_s != 3600) {
        return wall_fail("line %zu: '%s' could be hours and minutes, or minutes and seconds; give "
                         "--wall-time-unit h or min",
                         times->first_line, times->first_text);
    }
    return times->kind != WALL_DATES || settle_order(reader);
}

bool wall_time_of(const struct wall_reader *reader, const char *text, size_t line, double *seconds) {
    const struct wall_times *times = &reader->times;
    struct wall_stamp stamp = {0};
    struct wall_number number = {0};
    if (times->kind == WALL_NUMBERS) {
        const bool is_number = wall_parse_number(text, times->decimal_mark, &number) && number.unit == NULL;
        *seconds = number.value;
        return is_number ||
               wall_fail("line %zu: '%s' is not a time like those before it; correct or remove the row", line,
                         text);
    }
    wall_parse_stamp(text, &stamp);
    *seconds = stamp.clock_s;
    if (times->kind == WALL_CLOCKS) {
        *seconds /= !stamp.has_seconds && reader->options->time_unit_s != 3600 ? 60 : 1;
        return true;
    }
    enum wall_date_order order = times->order;
    for (enum wall_date_order only = WALL_DMY; only <= WALL_YMD; only++) {
        order =
            stamp.orders == 1U << only && (only == WALL_YMD || reader->options->date_order == WALL_ANY_ORDER)
                ? only
                : order;
    }
    if (!wall_stamp_seconds(&stamp, order, seconds)) {
        return wall_fail("line %zu: '%s' is not a date like those before it; write all dates alike", line,
                         text);
    }
    /* A log of local times alone is converted later, when the order of its rows is known. */
    double instants[2] = {
        *seconds - (double)(stamp.has_offset ? stamp.offset_s : reader->columns.time_heading.offset_s)};
    const bool is_odd_one =
        times->zoned_count > 0 && !stamp.has_offset && !reader->columns.time_heading.has_offset;
    if (is_odd_one && wall_zone_instants(&reader->options->zone, *seconds, instants) != 1) {
        return wall_fail(
            "line %zu: '%s' falls in a change of the clocks; give its offset with --wall-zone, as in +02:00",
            line, text);
    }
    *seconds = instants[0];
    return true;
}
