/* Dates a sensor's steps. They fall on a regular grid, which a Kalman filter learns from the polls that
 * bracket a step closely, and then uses to date steps that a single read saw. */
#ifndef JM_TIMELINE_CADENCE_H
#define JM_TIMELINE_CADENCE_H

#include <stdbool.h>
#include <stdint.h>

/* A read that saw a new value. */
struct jm_change {
    int64_t after_ns; /* when the read before it began */
    int64_t asked_ns, answered_ns;
    bool was_still; /* some read since the previous change saw none */
};

/* A zeroed grid knows nothing. */
struct jm_cadence {
    bool locked;
    int epoch;     /* counts the locks; indices of different epochs are unrelated */
    int64_t index; /* of the latest step seen */
    int64_t base_index, base_ns;
    double period_s;
    double base_var, cross_var, period_var, jitter_var; /* in square seconds */
    double lean_s;                                      /* how late the latest steps have come, on average */
    int dated;                                          /* close brackets since the lock */
    int doubt;                                          /* rises when steps come off the grid */
    double hint_s;                                      /* the expected period, where values may repeat */
    bool has_first;                                     /* base_ns holds a step, the period is to come */
};

enum jm_dating {
    JM_UNDATED,   /* there is no grid, or the step is off it */
    JM_AMBIGUOUS, /* the read fell on a step, and may have seen either side of it */
    JM_ON_GRID,   /* it was step grid->index */
    JM_REFINED    /* the same, and the grid has moved */
};

enum jm_dating jm_cadence_add(struct jm_cadence *grid, const struct jm_change *change);

/* These need a locked grid. */
int64_t jm_cadence_time_ns(const struct jm_cadence *grid, int64_t index);
int64_t jm_cadence_index_at(const struct jm_cadence *grid, int64_t at_ns);
double jm_cadence_sd_s(const struct jm_cadence *grid, int64_t index);
/* How far from its predicted time that step may come. */
int64_t jm_cadence_margin_ns(const struct jm_cadence *grid, int64_t index);

#endif
