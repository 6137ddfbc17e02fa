/* Picks the columns of a table that hold the time and the reading. */
#ifndef JM_WALL_COLUMNS_H
#define JM_WALL_COLUMNS_H

#include "wall/heading.h"
#include "wall/table.h"

/* Each counts from 0, and is -1 if there is none. */
struct wall_columns {
    int time, clock; /* clock: the time of day, where `time` has only the date */
    int value, entity, unit;
    struct wall_heading time_heading, value_heading;
    char value_name[WALL_CELL_SIZE + 16]; /* "column 'power'" or "column 2" */
};

bool wall_choose_columns(const struct wall_table *table, const struct wall_options *options,
                         struct wall_columns *columns, struct wall_log *log);

/* Adds a quoted name to a list for a message, or "..." once the list is full. */
void wall_list_name(char *list, size_t size, const char *name);

#endif
