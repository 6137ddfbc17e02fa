/* The state of one reading of a log, and its stages. The rows are gone through twice: a survey finds how
 * numbers and dates are written, and then they are read. */
#ifndef JM_WALL_READER_H
#define JM_WALL_READER_H

#include "wall/columns.h"
#include "wall/number.h"
#include "wall/stamp.h"

struct wall_times {
    enum { WALL_NO_TIMES, WALL_NUMBERS, WALL_CLOCKS, WALL_DATES } kind;
    struct wall_marks marks;
    char decimal_mark;
    unsigned orders; /* those that every date so far allows */
    enum wall_date_order order;
    struct wall_stamp first, last;
    char first_text[2 * WALL_CELL_SIZE];
    size_t first_line, zoned_count, local_count;
    bool lacks_seconds;
    bool order_matters[WALL_YMD + 1][WALL_YMD + 1];
};

struct wall_reader {
    const struct wall_options *options;
    struct wall_log *log;
    struct wall_table table;
    struct wall_columns columns;
    struct wall_times times;

    struct wall_marks value_marks, other_marks;
    char decimal_mark;
    char entity[WALL_CELL_SIZE];
    const struct wall_unit *unit; /* for cells that name none; may be NULL */
    bool unit_is_assumed, may_be_total;
    const struct wall_unit *first_unit;
};

/* times.c. A row's time as text, the date and clock columns joined. */
void wall_time_text(const struct wall_reader *reader, const struct wall_row *row,
                    char text[2 * WALL_CELL_SIZE]);
bool wall_is_time(const char *text);
bool wall_times_survey(struct wall_reader *reader, const char *text, size_t line);
bool wall_times_settle(struct wall_reader *reader);
bool wall_time_of(const struct wall_reader *reader, const char *text, size_t line, double *seconds);

/* timing.c. Turns the points' times as written into seconds in rising order, one point for each. */
bool wall_put_in_time(struct wall_reader *reader);

/* values.c */
bool wall_values_settle(struct wall_reader *reader);
bool wall_value_of(struct wall_reader *reader, const struct wall_row *row, double *value);
bool wall_values_check(struct wall_reader *reader);

#endif
