/* Least squares for the power of each state: a look's energy is the sum of power times overlap. */
#ifndef JM_TIMELINE_FIT_H
#define JM_TIMELINE_FIT_H

#include "timeline/matrix.h"

/* One guess at where the sensor looks. */
struct jm_aim {
    int64_t lag_ns, window_ns;
    double drift; /* of the lag, in seconds a second from pivot_ns: what an error in the period amounts to */
    int64_t pivot_ns;
};

struct jm_fit {
    double watts[JM_MAX_COLUMNS];
    struct jm_matrix covariance;
    double freedom;       /* looks beyond those that the states use up */
    double noise_scale;   /* the variance of a look, over what was assumed of it */
    double stray_var;     /* of one short segment's power around its state's, in square watts */
    double noise;         /* of a look, as a share of it */
    bool is_in_lock_step; /* a state that takes much of the time is tied */
};

/* What a look saw, and the stretch whose energy that decides. They differ when windows leave gaps. */
struct jm_view {
    struct jm_span window, support;
    double weight; /* under 1 when windows overlap, so that each instant counts once */
};

struct jm_view jm_view_of(const struct jm_placed_look *look, struct jm_aim aim);

/* The energy of the plateaus in a stretch. */
double jm_makeup_known_j(const struct jm_makeup *makeup);

/* The variance assumed for a look of that power, before the fit scales it. */
double jm_makeup_variance(const struct jm_makeup *makeup, double watts);

/* The weighted sum of squared residuals, which is all that a search over aims needs. */
double jm_fit_misfit(const struct jm_layout *layout, const jm_schedule *schedule, struct jm_aim aim,
                     double *freedom);

void jm_fit_solve(const struct jm_layout *layout, const jm_schedule *schedule, struct jm_aim aim,
                  struct jm_fit *fit);

/* How far from the mean a power may lie of which only the device's range is known. */
double jm_unseen_sd_w(const struct jm_sensor *sensor, double mean_w);

#endif
