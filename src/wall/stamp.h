/* Dates and times in their many spellings. */
#ifndef JM_WALL_STAMP_H
#define JM_WALL_STAMP_H

#include "wall/wall.h"

struct wall_stamp {
    bool has_date, has_clock, has_seconds, has_offset;
    int parts[3];
    unsigned orders; /* bit 1 << order for each that the spelling allows */
    double clock_s;  /* since midnight; with no date, it may be a duration */
    long offset_s;
    char unknown_zone[8]; /* an abbreviation with several meanings, or "" */
};

bool wall_parse_stamp(const char *text, struct wall_stamp *stamp);

/* The stamp as seconds since 1970 on its own clock. False if it is no date in that order. */
bool wall_stamp_seconds(const struct wall_stamp *stamp, enum wall_date_order order, double *seconds);

/* The instants at which a zone's clocks showed a time, earliest first: none in the hour that a change of the
 * clocks skips, two in the hour that it repeats. */
int wall_zone_instants(const struct wall_zone *zone, double local_s, double unix_s[2]);

#endif
