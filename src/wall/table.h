/* Finds the table in a file: its delimiter, its format, its header and its first row of data. */
#ifndef JM_WALL_TABLE_H
#define JM_WALL_TABLE_H

#include "wall/rows.h"
#include "wall/wall.h"

/* The table must start within these. */
enum { WALL_FIRST_ROWS = 200 };

enum wall_format { WALL_COLUMNS, WALL_PTDAEMON, WALL_WATTS_UP };

struct wall_table {
    enum wall_format format;
    struct wall_row header; /* with no cells if there is none */
    struct wall_row units;  /* the same, for a row of units below it */
    struct wall_row sample; /* the first row of data */
    struct wall_cursor data;
    const struct wall_unit *title_unit; /* named above the header, or NULL */
    struct wall_row scratch;
};

/* Sets log->lacks_rows where that is why it fails. */
bool wall_find_table(const char *text, const struct wall_options *options, struct wall_table *table,
                     struct wall_log *log);

/* Whether a row is a record of a logger's own format. */
bool wall_is_record(const struct wall_row *row, enum wall_format format);

/* Whether a row has no figures, and names both a time and a reading. */
bool wall_is_full_header(const struct wall_row *row);

bool wall_repeats_header(const struct wall_table *table, const struct wall_row *row);

#endif
