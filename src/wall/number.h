/* Numbers as people and spreadsheets write them: "1.454,6", "1 454.6", "1.45 kW". */
#ifndef JM_WALL_NUMBER_H
#define JM_WALL_NUMBER_H

#include "wall/wall.h"

struct wall_number {
    double value;
    double last_digit;            /* its worth: 0.01 for "3.25" */
    const struct wall_unit *unit; /* or NULL */
};

/* With '.' or ',' as the decimal mark; the other one, a space or an apostrophe may group thousands. */
bool wall_parse_number(const char *text, char decimal_mark, struct wall_number *number);

bool wall_is_number(const char *text);

/* What some cells tell of their decimal mark. It starts zeroed. */
struct wall_marks {
    size_t point_line, comma_line; /* of the first cell that only this mark can read, or 0 */
    char doubtful[32];             /* the first cell like 1.234 */
    size_t doubtful_line;
    double largest_doubtful; /* with its mark taken as decimal */
    double largest_plain;    /* of those with no mark */
};

void wall_marks_see(struct wall_marks *marks, const char *cell, size_t line);

/* Empty, or a logger's word for no reading. */
bool wall_is_missing(const char *cell);

#endif
