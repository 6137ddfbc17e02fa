#include "wall/columns.h"

#include "base/text.h"
#include "wall/number.h"
#include "wall/stamp.h"

#define LIST_SIZE 240

struct choice {
    const struct wall_table *table;
    struct wall_columns *columns;
    int width;
    struct wall_heading headings[WALL_MOST_CELLS];
};

void wall_list_name(char *list, size_t size, const char *name) {
    const size_t length = strlen(list);
    if (length + strlen(name) + sizeof ", '', ..." <= size) {
        jm_format_text(list + length, size - length, "%s'%s'", length > 0 ? ", " : "", name);
    } else if (length < 3 || strcmp(list + length - 3, "...") != 0) {
        jm_copy_text(list + length, size - length, ", ...");
    }
}

static const char *name_of(const struct choice *choice, int column) {
    return wall_cell(&choice->table->header, column);
}

static const char *sample_of(const struct choice *choice, int column) {
    return wall_cell(&choice->table->sample, column);
}

static void list_columns(const struct choice *choice, char list[LIST_SIZE]) {
    list[0] = '\0';
    for (int column = 0; column < choice->width; column++) {
        wall_list_name(list, LIST_SIZE,
                       choice->table->header.count > 0 ? name_of(choice, column) : sample_of(choice, column));
    }
}

static bool find_given(const struct choice *choice, const char *flag, const char *given, int *found) {
    uint64_t number = 0;
    int matches = 0;
    for (int column = 0; column < choice->width; column++) {
        if (name_of(choice, column)[0] != '\0' && wall_same_name(name_of(choice, column), given)) {
            *found = column;
            matches++;
        }
    }
    if (matches == 0 && jm_parse_unsigned(given, &number) && number >= 1 &&
        number <= (uint64_t)choice->width) {
        *found = (int)number - 1;
        return true;
    }
    char list[LIST_SIZE];
    list_columns(choice, list);
    return matches == 1 || wall_fail("--%s: %s column is called '%.60s'; give a number from 1 to %d, for %s",
                                     flag, matches == 0 ? "no" : "more than one", given, choice->width, list);
}

enum time_kind { NO_TIME, COUNTED, CLOCK_ONLY, DATE_ONLY, LOCAL, ZONED };

static enum time_kind time_kind_of(const struct choice *choice, int column) {
    const struct wall_heading *heading = &choice->headings[column];
    const char *cell = sample_of(choice, column);
    struct wall_stamp stamp;
    struct wall_number number;
    double seconds = 0;
    const bool is_stamp = wall_parse_stamp(cell, &stamp);
    if (wall_parse_number(cell, '.', &number) || wall_parse_number(cell, ',', &number)) {
        if (number.unit != NULL || !(heading->is_time || (choice->table->header.count == 0 && column == 0))) {
            return NO_TIME;
        }
        if (!is_stamp || stamp.orders != 1U << WALL_YMD || !wall_stamp_seconds(&stamp, WALL_YMD, &seconds)) {
            return number.value >= 1e9 ? ZONED : heading->is_time ? COUNTED : NO_TIME;
        }
    }
    if (!is_stamp) {
        return NO_TIME;
    }
    return !stamp.has_date                           ? CLOCK_ONLY
           : !stamp.has_clock                        ? DATE_ONLY
           : stamp.has_offset || heading->has_offset ? ZONED
                                                     : LOCAL;
}

static int first_of_kind(const struct choice *choice, enum time_kind kind) {
    for (int column = 0; column < choice->width; column++) {
        if (time_kind_of(choice, column) == kind) {
            return column;
        }
    }
    return -1;
}

static bool refuse_without_time(const struct choice *choice) {
    for (int column = 0; column < choice->width; column++) {
        if (choice->headings[column].is_time) {
            return wall_fail("line %zu: '%s' in column '%s' is not a date and time; write it as 2025-08-17 "
                             "14:05:30, or give --wall-period S",
                             choice->table->sample.line, sample_of(choice, column), name_of(choice, column));
        }
    }
    return wall_fail("no column holds times; name one with --wall-time-column, or give the time between rows "
                     "with --wall-period S");
}

static bool choose_time(const struct choice *choice, const struct wall_options *options,
                        struct wall_log *log) {
    struct wall_columns *columns = choice->columns;
    if (options->time_column != NULL &&
        !find_given(choice, "wall-time-column", options->time_column, &columns->time)) {
        return false;
    }
    for (enum time_kind kind = ZONED; columns->time < 0 && kind > NO_TIME; kind--) {
        columns->time = first_of_kind(choice, kind);
    }
    if (columns->time < 0) {
        return options->period_s > 0 || refuse_without_time(choice);
    }
    const enum time_kind kind = time_kind_of(choice, columns->time);
    columns->clock = kind == DATE_ONLY ? first_of_kind(choice, CLOCK_ONLY) : -1;
    columns->time_heading = choice->headings[columns->time];
    if (columns->clock >= 0 && choice->headings[columns->clock].has_offset) {
        columns->time_heading = choice->headings[columns->clock];
    }
    for (int other = columns->time + 1; options->time_column == NULL && other < choice->width; other++) {
        if (time_kind_of(choice, other) == kind &&
            strcmp(sample_of(choice, other), sample_of(choice, columns->time)) != 0) {
            wall_note(
                log,
                "columns %d and %d both hold times, and the first was used; --wall-time-column picks one",
                columns->time + 1, other + 1);
            break;
        }
    }
    return true;
}

enum rank { NO_READING, ANY_NUMBER, VALUE, ENERGY, POWER };

static enum rank rank_of(const struct choice *choice, int column) {
    const struct wall_heading *heading = &choice->headings[column];
    const char *cell = sample_of(choice, column);
    struct wall_number number = {0};
    const bool is_number = wall_parse_number(cell, '.', &number) || wall_parse_number(cell, ',', &number);
    if (column == choice->columns->time || column == choice->columns->clock || heading->is_other ||
        heading->is_time) {
        return NO_READING;
    }
    if (is_number && number.unit != NULL) {
        return number.unit->is_energy ? ENERGY : POWER;
    }
    /* A column of words, such as a switch's "Power", is no reading; one with a unit may have a bad first
     * cell. */
    if (!is_number && !wall_is_missing(cell) && heading->unit == NULL &&
        strpbrk(cell, "0123456789") == NULL) {
        return NO_READING;
    }
    return heading->is_power    ? POWER
           : heading->is_energy ? ENERGY
           : heading->is_value  ? VALUE
           : is_number          ? ANY_NUMBER
                                : NO_READING;
}

static bool choose_value(const struct choice *choice, const struct wall_options *options,
                         struct wall_log *log) {
    if (options->column != NULL) {
        return find_given(choice, "wall-column", options->column, &choice->columns->value);
    }
    int counts[POWER + 1] = {0}, firsts[POWER + 1] = {0};
    for (int column = choice->width - 1; column >= 0; column--) {
        const enum rank rank = rank_of(choice, column);
        counts[rank]++;
        firsts[rank] = column;
    }
    enum rank best = options->unit != NULL && options->unit->is_energy && counts[ENERGY] > 0 ? ENERGY : POWER;
    while (best > NO_READING && counts[best] == 0) {
        best--;
    }
    if (best == NO_READING || counts[best] > 1) {
        char list[LIST_SIZE];
        list_columns(choice, list);
        return wall_fail("%s, among %s; pick one with --wall-column NAME or NUMBER",
                         best <= ANY_NUMBER ? "no column is headed as power or energy"
                                            : "several columns could be the reading",
                         list);
    }
    if (best == POWER && counts[ENERGY] > 0) {
        wall_note(log, "the power was used, and not the energy in column %d; --wall-column picks one",
                  firsts[ENERGY] + 1);
    }
    choice->columns->value = firsts[best];
    return true;
}

static bool varies_early(const struct choice *choice, int column) {
    struct wall_cursor cursor = choice->table->data;
    struct wall_row row;
    for (size_t i = 0; i < WALL_FIRST_ROWS && wall_next_row(&cursor, &row); i++) {
        if (row.count >= choice->table->sample.count &&
            strcmp(wall_cell(&row, column), sample_of(choice, column)) != 0) {
            return true;
        }
    }
    return false;
}

/* Of several columns of names, the first that varies tells the sensors apart. */
static void choose_labels(const struct choice *choice) {
    struct wall_columns *columns = choice->columns;
    bool entity_varies = false;
    for (int column = 0; column < choice->width; column++) {
        const struct wall_heading *heading = &choice->headings[column];
        if (column == columns->value || column == columns->time || column == columns->clock) {
            continue;
        }
        if (heading->is_unit) {
            const bool is_better = columns->unit < 0 || column == columns->value + 1;
            columns->unit = is_better && !wall_is_number(sample_of(choice, column)) ? column : columns->unit;
        } else if (heading->is_entity && !heading->is_power && !heading->is_energy && !entity_varies) {
            entity_varies = varies_early(choice, column);
            columns->entity = entity_varies || columns->entity < 0 ? column : columns->entity;
        }
    }
}

static void choose_for_format(enum wall_format format, struct wall_columns *columns) {
    columns->time = format == WALL_PTDAEMON ? 1 : -1;
    columns->value = 3;
    columns->value_heading = wall_heading_of(format == WALL_PTDAEMON ? "W" : "dW");
    jm_copy_text(columns->value_name, sizeof columns->value_name,
                 format == WALL_PTDAEMON ? "PTDaemon records" : "Watts Up records");
}

bool wall_choose_columns(const struct wall_table *table, const struct wall_options *options,
                         struct wall_columns *columns, struct wall_log *log) {
    *columns = (struct wall_columns){.time = -1, .clock = -1, .value = -1, .entity = -1, .unit = -1};
    if (table->format != WALL_COLUMNS) {
        choose_for_format(table->format, columns);
        return true;
    }
    struct choice choice = {table, columns,
                            .width = (int)(table->header.count > table->sample.count ? table->header.count
                                                                                     : table->sample.count)};
    for (int column = 0; column < choice.width; column++) {
        char both[2 * WALL_CELL_SIZE];
        jm_format_text(both, sizeof both, "%s %s", name_of(&choice, column),
                       wall_cell(&table->units, column));
        choice.headings[column] = wall_heading_of(both);
    }
    if (table->data.delimiter == ' ' && table->header.count > 0 &&
        table->header.count != table->sample.count) {
        return wall_fail("line %zu: spaces alone do not show which cell is under which heading; separate the "
                         "columns with commas or tabs",
                         table->sample.line);
    }
    if (!choose_time(&choice, options, log) || !choose_value(&choice, options, log)) {
        return false;
    }
    choose_labels(&choice);
    columns->value_heading = choice.headings[columns->value];
    if (name_of(&choice, columns->value)[0] != '\0') {
        jm_format_text(columns->value_name, sizeof columns->value_name, "column '%s'",
                       name_of(&choice, columns->value));
    } else {
        jm_format_text(columns->value_name, sizeof columns->value_name, "column %d", columns->value + 1);
    }
    return true;
}
