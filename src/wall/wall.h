/* Wall-meter logs: bytes in, watt-hours out. No I/O and no clock.
 *
 * A false result leaves its cause in jm_last_error(), with the flag of `joulemark calibrate` that settles it.
 */
#ifndef JM_WALL_WALL_H
#define JM_WALL_WALL_H

#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

#define wall_fail(...) (jm_set_error(__VA_ARGS__), false)

struct wall_unit {
    const char *name;
    double factor; /* to W, or to Wh */
    bool is_energy;
};

/* By symbol or name, in any case. NULL if it is no unit of power or energy. */
const struct wall_unit *wall_unit_named(const char *name);

enum wall_date_order { WALL_ANY_ORDER, WALL_DMY, WALL_MDY, WALL_YMD };

enum wall_rows {
    WALL_USUAL_ROWS,
    WALL_SAMPLED,   /* power, joined by straight lines */
    WALL_HELD,      /* power that holds until the next row */
    WALL_TOTAL,     /* energy so far */
    WALL_RESETTING, /* the same, but it may start again from 0 */
    WALL_INTERVAL   /* energy since the row before */
};

/* The zone of times that name none. */
struct wall_zone {
    long (*offset_at)(int64_t unix_s); /* seconds east of UTC; NULL for fixed_offset_s */
    long fixed_offset_s;
    bool is_given; /* by the user, rather than assumed */
};

/* What the user has settled. Zero leaves each to the reader. */
struct wall_options {
    const char *column, *time_column; /* a heading, or a number from 1 */
    const char *entity;
    const struct wall_unit *unit;
    double time_unit_s, period_s, max_gap_s;
    char decimal_mark;
    enum wall_date_order date_order;
    enum wall_rows rows;
    struct wall_zone zone;
    double run_at;   /* Unix time of the run, which can tell day from month */
    bool is_growing; /* a last line without a line break is not finished */
};

struct wall_point {
    double at_s;
    double value; /* W or Wh; NAN where a held log has no reading */
    size_t line;
};

enum { WALL_MOST_NOTES = 8, WALL_NOTE_SIZE = 400 };

struct wall_log {
    JM_ARRAY(struct wall_point) points; /* at least two, in rising time; the first and last have a value */
    size_t row_count;
    enum wall_rows rows;
    double step_s;     /* the median time between rows */
    double resolution; /* the values' last digit, in W or Wh */
    double max_gap_s;
    bool is_dated; /* at_s is Unix time; else it counts from an unknown instant */
    bool zone_is_assumed;
    bool lacks_rows;                             /* reading failed only because the log has hardly begun */
    char source[200];                            /* what was read, such as "column 'power' in W" */
    char notes[WALL_MOST_NOTES][WALL_NOTE_SIZE]; /* what was assumed or left out */
    size_t note_count;
};

/* Release the log with wall_log_free(), also after a failure. */
bool wall_read(const char *bytes, size_t length, const struct wall_options *options, struct wall_log *log);
void wall_log_free(struct wall_log *log);
void wall_note(struct wall_log *log, const char *format, ...) JM_PRINTF(2, 3);

static inline double wall_first_s(const struct wall_log *log) {
    return log->points.at[0].at_s;
}

static inline double wall_last_s(const struct wall_log *log) {
    return jm_array_last(&log->points)->at_s;
}

/* Moves the log in time, so that its first row is at this Unix time. */
void wall_start_at(struct wall_log *log, double unix_s);

struct wall_energy {
    double wh;
    double err_wh; /* what the spacing and the digits of the readings leave open */
};

/* True also if the log misses a sliver at either end: one step, and 2% of the stretch, at most. */
bool wall_covers(const struct wall_log *log, double from_s, double to_s);

/* For a stretch that the log covers. */
bool wall_energy_between(const struct wall_log *log, double from_s, double to_s, struct wall_energy *energy);

/* A figure that a person typed: "12.5", "12,5", "0.31 kWh". Its error is its last digit. */
bool wall_typed_energy(const char *text, struct wall_energy *energy);

/* A date and time that a person typed, year first, or Unix time. */
bool wall_typed_time(const char *text, const struct wall_zone *zone, double *unix_s);

/* "UTC", "+02:00", "UTC-5". Sets no error. */
bool wall_typed_offset(const char *text, long *offset_s);

#endif
