/* What a column's heading, or a sensor's name, says that it holds. */
#ifndef JM_WALL_HEADING_H
#define JM_WALL_HEADING_H

#include "wall/wall.h"

struct wall_heading {
    const struct wall_unit *unit; /* or NULL */
    double time_unit_s;           /* or 0 */
    bool is_power, is_energy;     /* by a word or by the unit */
    bool may_be_total;            /* "power consumption" */
    bool is_value;                /* "value", "state" */
    bool is_other;                /* a power factor, a peak, a voltage */
    bool is_scaled;               /* "x10", or brackets around something that we do not know */
    bool is_time, is_on_change;
    bool has_offset; /* as in "Time (UTC+2)" */
    long offset_s;
    bool is_entity, is_unit;
};

struct wall_heading wall_heading_of(const char *text);

/* In a sensor's name only the last word can be a unit: "sensor.j_rack_power" is not in joules. */
struct wall_heading wall_heading_of_sensor(const char *name);

/* Equal but for case, spaces and punctuation. */
bool wall_same_name(const char *a, const char *b);

#endif
