/* What a column's heading, or a sensor's name, says that it holds. */
#ifndef JM_WALL_HEADING_H
#define JM_WALL_HEADING_H

#include "wall/wall.h"

struct wall_heading {
    const struct wall_unit *unit; /* or NULL */
    double time_unit_s;           /* or 0 */
    bool is_power, is_energy;     /* by a word or by the unit */
    bool is_value;                /* "value", "state" */
    bool is_other;                /* a power factor, a peak, a voltage */
    bool is_scaled;               /* "x10", or brackets around something that we do not know */
    bool is_time, is_utc, is_on_change;
    bool is_entity, is_unit;
};

struct wall_heading wall_heading_of(const char *text);

/* Equal but for case, spaces and punctuation. */
bool wall_same_name(const char *a, const char *b);

#endif
