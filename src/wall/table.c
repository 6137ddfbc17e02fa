#include "wall/table.h"

#include "base/text.h"
#include "wall/heading.h"
#include "wall/number.h"
#include "wall/stamp.h"

#define LONGEST_UNIT 6

struct census {
    size_t numbers, stamps, missing;
};

static struct census census_of(const struct wall_row *row) {
    struct census census = {0};
    for (size_t i = 0; i < row->count; i++) {
        struct wall_stamp stamp;
        if (wall_is_number(row->cells[i])) {
            census.numbers++;
        } else if (wall_parse_stamp(row->cells[i], &stamp)) {
            census.stamps++;
        } else {
            census.missing += wall_is_missing(row->cells[i]);
        }
    }
    return census;
}

bool wall_is_record(const struct wall_row *row, enum wall_format format) {
    if (format == WALL_WATTS_UP) {
        return strcmp(wall_cell(row, 0), "#d") == 0;
    }
    return jm_equal_ignoring_case(wall_cell(row, 2), "Watts") && strchr(wall_cell(row, 1), ':') != NULL &&
           wall_is_digit(wall_cell(row, 1)[0]) && row->count > 3 &&
           (row->count == 4 || jm_equal_ignoring_case(wall_cell(row, 4), "Volts"));
}

static bool is_data(const struct wall_row *row, const struct wall_options *options) {
    const struct census census = census_of(row);
    return census.numbers > 0 && (census.numbers + census.stamps >= 2 || options->period_s > 0);
}

static bool is_words(const struct wall_row *row) {
    const struct census census = census_of(row);
    return census.numbers + census.stamps == 0;
}

bool wall_is_full_header(const struct wall_row *row) {
    if (!is_words(row)) {
        return false;
    }
    bool names_time = false, names_reading = false;
    for (size_t i = 0; i < row->count; i++) {
        const struct wall_heading heading = wall_heading_of(row->cells[i]);
        names_time |= heading.is_time;
        names_reading |= heading.is_power || heading.is_energy || heading.is_value;
    }
    return names_time && names_reading;
}

bool wall_repeats_header(const struct wall_table *table, const struct wall_row *row) {
    bool same = row->count == table->header.count;
    for (size_t i = 0; same && i < row->count; i++) {
        same = wall_same_name(row->cells[i], table->header.cells[i]);
    }
    return same;
}

/* The one that makes most rows of data. A comma comes late, since it may be a decimal mark. */
static char choose_delimiter(const char *text, struct wall_row *row) {
    static const struct wall_options needs_two_cells = {0};
    size_t most = 0;
    char best = ';';
    for (const char *delimiter = "\t;|, "; *delimiter != '\0' && !(*delimiter == ' ' && most > 1);
         delimiter++) {
        struct wall_cursor cursor = {.at = text, .delimiter = *delimiter};
        size_t count = 0;
        for (size_t i = 0; i < WALL_FIRST_ROWS && wall_next_row(&cursor, row); i++) {
            count += is_data(row, &needs_two_cells) || wall_is_full_header(row);
        }
        if (count > most) {
            most = count;
            best = *delimiter;
        }
    }
    return best;
}

static bool find_records(struct wall_table *table, struct wall_cursor cursor) {
    table->data = cursor;
    for (size_t i = 0; i < WALL_FIRST_ROWS && wall_next_row(&cursor, &table->sample); i++) {
        table->format = wall_is_record(&table->sample, WALL_WATTS_UP)   ? WALL_WATTS_UP
                        : wall_is_record(&table->sample, WALL_PTDAEMON) ? WALL_PTDAEMON
                                                                        : WALL_COLUMNS;
        if (table->format != WALL_COLUMNS) {
            return true;
        }
    }
    return false;
}

/* "s, V, W" is one, but "time, W" is the header itself, below a title. */
static bool is_units_row(const struct wall_row *row) {
    bool has_unit = false;
    for (size_t i = 0; i < row->count; i++) {
        const struct wall_heading heading = wall_heading_of(row->cells[i]);
        if (heading.is_time && (heading.time_unit_s == 0 || strlen(row->cells[i]) > LONGEST_UNIT)) {
            return false;
        }
        has_unit |= heading.unit != NULL && strlen(row->cells[i]) <= LONGEST_UNIT;
    }
    return has_unit && is_words(row);
}

static void take_units_row(struct wall_table *table, struct wall_cursor *cursor) {
    struct wall_cursor ahead = *cursor;
    if (wall_next_row(&ahead, &table->units) && is_units_row(&table->units) &&
        table->units.count <= table->header.count) {
        *cursor = ahead;
    } else {
        table->units.count = 0;
    }
}

/* The first rows may lack their reading, or be comments. One row alone before another header is a title. */
static bool find_sample(struct wall_table *table, struct wall_cursor cursor,
                        const struct wall_options *options) {
    table->data = cursor;
    for (size_t i = 0; i < WALL_FIRST_ROWS && wall_next_row(&cursor, &table->sample); i++) {
        if (is_data(&table->sample, options) && table->sample.cells[0][0] != '#') {
            return !wall_next_row(&cursor, &table->scratch) || !wall_is_full_header(&table->scratch) ||
                   wall_repeats_header(table, &table->scratch);
        }
        if (wall_is_full_header(&table->sample)) {
            return false;
        }
    }
    return false;
}

static void see_title(struct wall_table *table, const struct wall_row *row) {
    for (size_t i = 0; i < row->count; i++) {
        const struct wall_unit *unit = wall_heading_of(row->cells[i]).unit;
        table->title_unit = unit != NULL && !wall_is_number(row->cells[i]) ? unit : table->title_unit;
    }
}

static bool find_named_header(struct wall_table *table, struct wall_cursor cursor,
                              const struct wall_options *options) {
    for (size_t i = 0; i < WALL_FIRST_ROWS && wall_next_row(&cursor, &table->header); i++) {
        if (wall_is_full_header(&table->header)) {
            struct wall_cursor below = cursor;
            take_units_row(table, &below);
            if (find_sample(table, below, options)) {
                return true;
            }
        }
        see_title(table, &table->header);
    }
    return false;
}

/* The table starts with the first of two rows of data in succession, and has as its header the row before, if
 * that is words and as wide. */
static bool find_by_data(struct wall_table *table, struct wall_cursor cursor,
                         const struct wall_options *options) {
    table->header.count = table->units.count = 0;
    table->title_unit = NULL;
    for (size_t i = 0; i < WALL_FIRST_ROWS; i++) {
        table->data = cursor;
        if (!wall_next_row(&cursor, &table->sample)) {
            return false;
        }
        struct wall_cursor ahead = cursor;
        if (is_data(&table->sample, options) && wall_next_row(&ahead, &table->scratch) &&
            !is_words(&table->scratch)) {
            table->header.count = is_words(&table->header) && table->header.count >= table->sample.count
                                      ? table->header.count
                                      : 0;
            return true;
        }
        see_title(table, &table->sample);
        table->header = table->sample;
    }
    return false;
}

static size_t count_rows_with_digits(struct wall_cursor cursor, struct wall_row *row) {
    size_t count = 0;
    for (const char *from = cursor.at; count < 3 && wall_next_row(&cursor, row); from = cursor.at) {
        count += from + strcspn(from, "0123456789") < cursor.at;
    }
    return count;
}

static size_t find_header_line(struct wall_cursor cursor, struct wall_row *row) {
    for (size_t i = 0; i < WALL_FIRST_ROWS && wall_next_row(&cursor, row); i++) {
        if (wall_is_full_header(row)) {
            return row->line;
        }
    }
    return 0;
}

bool wall_find_table(const char *text, const struct wall_options *options, struct wall_table *table,
                     struct wall_log *log) {
    const char first = text[strspn(text, " \t\n")];
    if (first == '{' || first == '<' || (first == '[' && strchr(text, '{') != NULL)) {
        return wall_fail("it looks like %s; export the log as CSV",
                         first == '<' ? "XML or a web page" : "JSON");
    }
    const struct wall_cursor start = {.at = text, .delimiter = choose_delimiter(text, &table->scratch)};
    if (find_records(table, start) || find_named_header(table, start, options) ||
        find_by_data(table, start, options)) {
        return true;
    }
    log->lacks_rows = count_rows_with_digits(start, &table->scratch) < 2;
    if (log->lacks_rows) {
        return wall_fail("it has fewer than two rows of readings; export a longer log");
    }
    const size_t header_line = find_header_line(start, &table->scratch);
    if (header_line != 0) {
        return wall_fail("no row below the headings on line %zu has both a time, such as 2025-08-17 "
                         "14:05:30, and a number; check the export",
                         header_line);
    }
    return wall_fail(
        "no rows with a time and a reading were found; expected columns such as 2025-08-17 14:05:30,212.5, "
        "or for readings without times --wall-period S");
}
