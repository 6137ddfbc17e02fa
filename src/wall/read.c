/* Goes through a log's rows, and tells readings from the rest. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "wall/decode.h"
#include "wall/reader.h"

#define LIST_SIZE 300
#define GAP_STEPS 10
#define SHORTEST_GAP_S 3.0

struct pass {
    struct wall_cursor cursor;
    struct wall_row *row;
    char time[2 * WALL_CELL_SIZE];
    size_t skipped, first_skipped_line; /* rows with figures that are no readings */
    bool failed;
};

void wall_note(struct wall_log *log, const char *format, ...) {
    char note[WALL_NOTE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    if (log->note_count < WALL_MOST_NOTES) {
        jm_copy_text(log->notes[log->note_count++], WALL_NOTE_SIZE, jm_make_printable(note));
    }
}

static bool uses_times(const struct wall_reader *reader) {
    return reader->columns.time >= 0 && reader->options->period_s == 0;
}

static bool has_digit(const char *text) {
    return strpbrk(text, "0123456789") != NULL;
}

enum verdict { READING, NO_READING, STRAY_FIGURES, BAD_ROW };

#define bad_row(...) (jm_set_error(__VA_ARGS__), BAD_ROW)

static enum verdict judge_row_without_time(const struct wall_reader *reader, const struct pass *pass) {
    const struct wall_row *row = pass->row;
    const bool has_value = wall_is_number(wall_cell(row, reader->columns.value));
    if (has_value && has_digit(pass->time) && !wall_is_letter(pass->time[0])) {
        return bad_row("line %zu: '%s' is not a date and time; correct or remove the row", row->line,
                       pass->time);
    }
    if (wall_is_full_header(row) && !wall_repeats_header(&reader->table, row) &&
        row->count >= reader->table.header.count) {
        return bad_row("line %zu: a second table starts, with other headings; keep one table in a file",
                       row->line);
    }
    return has_value || has_digit(pass->time) ? STRAY_FIGURES : NO_READING;
}

static enum verdict judge(const struct wall_reader *reader, struct pass *pass) {
    const struct wall_table *table = &reader->table;
    const struct wall_row *row = pass->row;
    if (table->format != WALL_COLUMNS && !wall_is_record(row, table->format)) {
        return row->count > 4 && wall_is_number(row->cells[3]) ? STRAY_FIGURES : NO_READING;
    }
    if (table->format == WALL_COLUMNS && row->cells[0][0] == '#') {
        return NO_READING;
    }
    wall_time_text(reader, row, pass->time);
    const bool is_short = row->count < (table->format == WALL_WATTS_UP ? 5 : table->sample.count);
    if (row->is_unfinished && (reader->options->is_growing || is_short)) {
        return STRAY_FIGURES;
    }
    if (reader->columns.time >= 0 && !wall_is_time(pass->time)) {
        return judge_row_without_time(reader, pass);
    }
    if (reader->columns.time < 0 && table->format == WALL_COLUMNS &&
        wall_repeats_header(&reader->table, row)) {
        return NO_READING;
    }
    const size_t width = table->header.count > 0 ? table->header.count : table->sample.count;
    if (table->format == WALL_COLUMNS && row->count > width && has_digit(row->cells[width])) {
        return bad_row(
            "line %zu has %zu cells, but the table has %zu columns%s", row->line, row->count, width,
            table->data.delimiter == ','
                ? ", as with decimal commas between commas; save it with semicolons or decimal points"
                : "; correct or remove the row");
    }
    return READING;
}

static bool is_wanted(const struct wall_reader *reader, const struct wall_row *row) {
    const char *wanted = reader->options->entity;
    return wanted == NULL || strcmp(wanted, "all") == 0 ||
           wall_same_name(wall_cell(row, reader->columns.entity), wanted);
}

/* False at the end, and after a failure. */
static bool next_reading(const struct wall_reader *reader, struct pass *pass) {
    while (!pass->failed && wall_next_row(&pass->cursor, pass->row)) {
        const enum verdict verdict = judge(reader, pass);
        if (verdict == READING) {
            return true;
        }
        pass->failed = verdict == BAD_ROW;
        if (verdict == STRAY_FIGURES && !(pass->row->is_unfinished && reader->options->is_growing) &&
            pass->skipped++ == 0) {
            pass->first_skipped_line = pass->row->line;
        }
    }
    return false;
}

static void see_entity(char list[LIST_SIZE], size_t *count, const char *entity) {
    char quoted[WALL_CELL_SIZE + 2];
    jm_format_text(quoted, sizeof quoted, "'%s'", entity);
    if (*entity != '\0' && strstr(list, quoted) == NULL) {
        wall_list_name(list, LIST_SIZE, entity);
        (*count)++;
    }
}

static bool survey_row(struct wall_reader *reader, const struct pass *pass) {
    const struct wall_row *row = pass->row;
    const struct wall_columns *columns = &reader->columns;
    for (int column = 0; column < (int)row->count; column++) {
        const bool is_known = reader->other_marks.point_line != 0 && reader->other_marks.comma_line != 0;
        if (column == columns->value) {
            wall_marks_see(&reader->value_marks, row->cells[column], row->line);
        } else if (column != columns->time && !is_known &&
                   reader->value_marks.point_line + reader->value_marks.comma_line == 0) {
            wall_marks_see(&reader->other_marks, row->cells[column], row->line);
        }
    }
    if (reader->entity[0] == '\0') {
        jm_copy_text(reader->entity, sizeof reader->entity, wall_cell(row, columns->entity));
    }
    return !uses_times(reader) || wall_times_survey(reader, pass->time, row->line);
}

static bool survey(struct wall_reader *reader) {
    struct pass pass = {.cursor = reader->table.data, .row = &reader->table.scratch};
    const char *wanted = reader->options->entity;
    char entities[LIST_SIZE] = "";
    size_t entity_count = 0;
    if (wanted != NULL && reader->columns.entity < 0) {
        return wall_fail("--wall-entity: no column names a sensor or device; leave the flag out");
    }
    while (next_reading(reader, &pass)) {
        see_entity(entities, &entity_count, wall_cell(pass.row, reader->columns.entity));
        pass.failed = is_wanted(reader, pass.row) && !survey_row(reader, &pass);
    }
    if (!pass.failed && wanted != NULL && reader->entity[0] == '\0') {
        return wall_fail("--wall-entity: no row is of '%.80s'; pick one of %s", wanted, entities);
    }
    return !pass.failed && (wanted != NULL || entity_count < 2 ||
                            wall_fail("it mixes several sensors: %s; pick one with --wall-entity NAME, or "
                                      "all if they are one meter",
                                      entities));
}

static bool collect(struct wall_reader *reader) {
    struct wall_log *log = reader->log;
    struct pass pass = {.cursor = reader->table.data, .row = &reader->table.scratch};
    size_t first_missing_line = 0;
    while (next_reading(reader, &pass)) {
        struct wall_point point = {.line = pass.row->line};
        if (!is_wanted(reader, pass.row)) {
            continue;
        }
        pass.failed = (uses_times(reader) && !wall_time_of(reader, pass.time, point.line, &point.at_s)) ||
                      !wall_value_of(reader, pass.row, &point.value) ||
                      !(jm_array_push(&log->points, point) || wall_fail("out of memory"));
        log->row_count += !isnan(point.value);
        first_missing_line = first_missing_line == 0 && isnan(point.value) ? point.line : first_missing_line;
    }
    if (pass.failed) {
        return false;
    }
    if (pass.skipped > 0) {
        wall_note(log, "rows that are cut short or have no time were left out: %zu, first on line %zu",
                  pass.skipped, pass.first_skipped_line);
    }
    if (first_missing_line != 0) {
        wall_note(log, "rows without a reading: %zu, first on line %zu", log->points.count - log->row_count,
                  first_missing_line);
    }
    log->lacks_rows = log->row_count < 2;
    return !log->lacks_rows ||
           wall_fail("%s has fewer than two readings; export a longer log", reader->columns.value_name);
}

bool wall_read(const char *bytes, size_t length, const struct wall_options *options, struct wall_log *log) {
    *log = (struct wall_log){.resolution = INFINITY};
    struct wall_reader *reader = calloc(1, sizeof *reader);
    if (reader == NULL) {
        return wall_fail("out of memory");
    }
    reader->options = options;
    reader->log = log;
    char *text = wall_decode(bytes, length);
    const bool read = text != NULL && wall_find_table(text, options, &reader->table, log) &&
                      wall_choose_columns(&reader->table, options, &reader->columns, log) && survey(reader) &&
                      wall_values_settle(reader) && wall_times_settle(reader) && collect(reader) &&
                      wall_values_check(reader) && wall_put_in_time(reader);
    const double usual_gap_s =
        log->rows == WALL_HELD ? SHORTEST_GAP_S : fmax(GAP_STEPS * log->step_s, SHORTEST_GAP_S);
    log->max_gap_s = options->max_gap_s > 0 ? options->max_gap_s : usual_gap_s;
    free(text);
    free(reader);
    return read;
}

void wall_log_free(struct wall_log *log) {
    jm_array_free(&log->points);
}

void wall_start_at(struct wall_log *log, double unix_s) {
    const double first_s = wall_first_s(log);
    for (size_t i = 0; i < log->points.count; i++) {
        log->points.at[i].at_s = log->points.at[i].at_s - first_s + unix_s;
    }
    log->is_dated = true;
    log->zone_is_assumed = false;
}
