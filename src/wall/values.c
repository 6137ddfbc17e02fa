/* Finds the decimal mark and the unit of a log's readings, and reads them. */
#include <math.h>

#include "base/text.h"
#include "wall/reader.h"

/* Outside these, a log's highest power is as likely to be in kW or mW as in W. */
#define LOWEST_PLAUSIBLE_W 5.0
#define HIGHEST_PLAUSIBLE_W 20000.0
/* A meter with nothing plugged in can show a little below 0. */
#define LOWEST_W (-1.0)
#define HIGHEST_W 1e7

static const char UNITS[] = "--wall-unit W, kW, Wh or kWh";

static void settle_unit(struct wall_reader *reader) {
    const struct wall_heading of_entity = wall_heading_of_sensor(reader->entity);
    const struct wall_heading *own = &reader->columns.value_heading;
    const struct wall_heading *heading = own->is_power || own->is_energy ? own : &of_entity;
    const struct wall_unit *title = reader->table.title_unit;
    reader->unit = reader->options->unit != NULL ? reader->options->unit
                   : heading->is_scaled          ? NULL
                                                 : heading->unit;
    if (reader->unit == NULL && heading->is_power && !heading->is_scaled && !heading->is_other &&
        !own->is_scaled && (title == NULL || title->is_energy || title->factor == 1)) {
        reader->unit = wall_unit_named("W");
        reader->unit_is_assumed = true;
        reader->may_be_total = heading->may_be_total;
    }
}

static char sure_mark(const struct wall_marks *marks) {
    return (char)((marks->point_line != 0) == (marks->comma_line != 0) ? '\0'
                  : marks->point_line != 0                             ? '.'
                                                                       : ',');
}

/* For a column of cells like 1.234: whether thousands would make no sense in this file. */
static bool is_surely_decimal(const struct wall_reader *reader, char mark) {
    const struct wall_marks *marks = &reader->value_marks;
    const char delimiter = reader->table.data.delimiter;
    struct wall_number number;
    wall_parse_number(marks->doubtful, mark, &number);
    const struct wall_unit *unit = number.unit != NULL ? number.unit : reader->unit;
    /* As in 987, 1.003, 1.021. */
    if (marks->largest_plain > 10 * marks->largest_doubtful) {
        return false;
    }
    if (delimiter == ',' || reader->table.format != WALL_COLUMNS) {
        return mark == '.';
    }
    if (unit == NULL || unit->is_energy) {
        return unit != NULL && unit->factor >= 1e3 && mark == (delimiter == ';' ? ',' : '.');
    }
    return marks->largest_doubtful * 1e3 * unit->factor > 5 * HIGHEST_PLAUSIBLE_W;
}

static bool settle_mark(struct wall_reader *reader) {
    const struct wall_marks *marks = &reader->value_marks;
    reader->decimal_mark = reader->options->decimal_mark;
    if (reader->decimal_mark != '\0') {
        return true;
    }
    if (marks->point_line != 0 && marks->comma_line != 0) {
        return wall_fail(
            "line %zu has a decimal point, and line %zu a decimal comma; write all readings alike",
            marks->point_line, marks->comma_line);
    }
    reader->decimal_mark =
        (char)(sure_mark(marks) != '\0' ? sure_mark(marks) : sure_mark(&reader->other_marks));
    if (reader->decimal_mark != '\0') {
        return true;
    }
    const bool has_comma = marks->doubtful_line != 0 ? strchr(marks->doubtful, ',') != NULL
                                                     : strchr(reader->times.marks.doubtful, ',') != NULL;
    reader->decimal_mark = has_comma ? ',' : '.';
    return marks->doubtful_line == 0 || is_surely_decimal(reader, reader->decimal_mark) ||
           wall_fail("line %zu: '%s' is ambiguous: its '%c' could mark decimals or thousands; give "
                     "--wall-decimal point or comma",
                     marks->doubtful_line, marks->doubtful, reader->decimal_mark);
}

bool wall_values_settle(struct wall_reader *reader) {
    settle_unit(reader);
    return settle_mark(reader);
}

static bool refuse_without_unit(const struct wall_reader *reader) {
    if (reader->entity[0] != '\0') {
        return wall_fail("%s of '%s' names no unit of power or energy; give %s", reader->columns.value_name,
                         reader->entity, UNITS);
    }
    return wall_fail("%s names no unit of power or energy; give %s", reader->columns.value_name, UNITS);
}

static bool find_unit(struct wall_reader *reader, const struct wall_row *row, const struct wall_unit **unit) {
    const char *named = wall_cell(row, reader->columns.unit);
    if (*unit == NULL && reader->options->unit == NULL && *named != '\0' &&
        (reader->unit == NULL || reader->unit_is_assumed)) {
        *unit = wall_unit_named(named);
        if (*unit == NULL) {
            return wall_fail("line %zu: '%s' is no unit of power or energy; pick other rows with "
                             "--wall-entity, or give %s",
                             row->line, named, UNITS);
        }
    }
    if (*unit != NULL && reader->first_unit == NULL) {
        /* Cells that name their unit leave nothing to assume for those that do not. */
        reader->unit = reader->unit_is_assumed ? NULL : reader->unit;
        reader->unit_is_assumed = false;
    }
    *unit = *unit != NULL ? *unit : reader->unit;
    if (*unit == NULL) {
        return refuse_without_unit(reader);
    }
    reader->first_unit = reader->first_unit != NULL ? reader->first_unit : *unit;
    return (*unit)->is_energy == reader->first_unit->is_energy ||
           wall_fail("line %zu is in %s, but earlier rows are in %s; keep the rows of one kind", row->line,
                     (*unit)->name, reader->first_unit->name);
}

bool wall_value_of(struct wall_reader *reader, const struct wall_row *row, double *value) {
    const char *cell = wall_cell(row, reader->columns.value);
    struct wall_number number;
    *value = NAN;
    if (wall_is_missing(cell)) {
        return true;
    }
    if (!wall_parse_number(cell, reader->decimal_mark, &number)) {
        return wall_fail("line %zu: '%s' in %s is not a number with a decimal %s; correct or remove the row",
                         row->line, cell, reader->columns.value_name,
                         reader->decimal_mark == '.' ? "point" : "comma");
    }
    /* PTDaemon logs a failed reading as a negative one. */
    if (reader->table.format == WALL_PTDAEMON && number.value < 0) {
        return true;
    }
    if (!find_unit(reader, row, &number.unit)) {
        return false;
    }
    *value = number.value * number.unit->factor;
    reader->log->resolution = fmin(reader->log->resolution, number.last_digit * number.unit->factor);
    if (!number.unit->is_energy && *value > HIGHEST_W) {
        return wall_fail(
            "line %zu: '%s' %s is more than any wall socket gives; check --wall-unit, or remove the row",
            row->line, cell, number.unit->name);
    }
    return *value >= (number.unit->is_energy ? 0 : LOWEST_W) ||
           wall_fail("line %zu: the reading '%s' is negative, as from a clamp that is the wrong way round; "
                     "correct or remove it",
                     row->line, cell);
}

static bool check_assumed_unit(struct wall_reader *reader) {
    const struct wall_point *points = reader->log->points.at;
    double highest_w = 0;
    bool rises = false, falls = false;
    for (size_t i = 0; i < reader->log->points.count; i++) {
        highest_w = fmax(highest_w, points[i].value);
        rises |= i > 0 && points[i].value > points[i - 1].value;
        falls |= i > 0 && points[i].value < points[i - 1].value;
    }
    if (reader->may_be_total && rises != falls) {
        return wall_fail("%s names no unit, and moves one way only, like a running total; give %s",
                         reader->columns.value_name, UNITS);
    }
    if (highest_w > 0 && (highest_w < LOWEST_PLAUSIBLE_W || highest_w > HIGHEST_PLAUSIBLE_W)) {
        return wall_fail("%s names no unit, and its highest reading, %g, could be W or %s; give --wall-unit",
                         reader->columns.value_name, highest_w, highest_w < LOWEST_PLAUSIBLE_W ? "kW" : "mW");
    }
    wall_note(reader->log, "%s names no unit, and was read as W; --wall-unit sets another",
              reader->columns.value_name);
    return true;
}

bool wall_values_check(struct wall_reader *reader) {
    struct wall_log *log = reader->log;
    const bool is_energy = reader->first_unit->is_energy;
    log->rows = reader->options->rows;
    if (log->rows == WALL_USUAL_ROWS) {
        log->rows = is_energy                                   ? WALL_TOTAL
                    : reader->columns.time_heading.is_on_change ? WALL_HELD
                                                                : WALL_SAMPLED;
    }
    if (is_energy != (log->rows >= WALL_TOTAL)) {
        return wall_fail("--wall-rows: %s is in %s, so its rows are %s", reader->columns.value_name,
                         reader->first_unit->name,
                         is_energy ? "total, resetting or interval" : "sampled or held");
    }
    jm_format_text(log->source, sizeof log->source, "%s in %s", reader->columns.value_name,
                   reader->first_unit->name);
    return !reader->unit_is_assumed || check_assumed_unit(reader);
}
