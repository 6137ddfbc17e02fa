/* Picks a meter's best source, and gives it as the mean power over known stretches of time. */
#ifndef JM_TIMELINE_SERIES_H
#define JM_TIMELINE_SERIES_H

#include "timeline/track.h"

/* One reading, and the stretch that it stands for. Looks are in order, and do not overlap. */
struct jm_look {
    int64_t from_ns, to_ns;
    double watts;
    float doubt_j;  /* standard deviation, beyond the sensor's usual noise */
    uint16_t flags; /* passed on to every figure that uses it */
};

enum { JM_MAX_WINDOWS = 3 };

/* A look reads the mean power over a window that ends a lag before its to_ns. */
struct jm_sensor {
    int64_t windows_ns[JM_MAX_WINDOWS]; /* the possible ones, the likeliest first; 0: the look's stretch */
    int window_count;
    int64_t min_lag_ns, max_lag_ns, likely_lag_ns;
    double lag_sd_s;
    double tilt_sd_s; /* how far an error in the period may move the first and last looks */
    double edge_sd_s; /* how well each look's own ends are known */
    double stale_s;   /* how old the value of an exact counter may be after all */
    double scale_sd;  /* as a share of the energy */
    double ceiling_w;
    int64_t unsettled_ns; /* of an exact series, how much of its end may still change */
    bool is_slow;         /* see slow.h */
    bool is_exact;        /* its steps carry no noise, and a mark needs no look after it */
    bool is_coarse;       /* a fast counter, read seldom on purpose */
    bool has_gaps;        /* it may miss power changes between its windows */
    bool is_unplaced;     /* and where the windows lie is unknown */
};

struct jm_series {
    JM_ARRAY(struct jm_look) looks;
    struct jm_sensor sensor;
    enum jm_method method;
    uint16_t flags; /* why this source was taken */
};

/* Reuses the series' memory. False when memory is short. */
bool jm_series_build(struct jm_series *series, const struct jm_track *track);

/* Figures that end by this instant will gain nothing from later looks. 0 without looks. */
int64_t jm_series_final_ns(const struct jm_series *series);

/* False unless the power readings were polled closely, and changed often enough, to date their steps. */
bool jm_power_cadence(const struct jm_track *track, struct jm_cadence *grid);

/* Centres the sensor's lag on what a probe found, if it found any. dating_sd_s: how well this series' own
 * looks are dated. */
void jm_sensor_take_lag(struct jm_sensor *sensor, const struct jm_sensor_timing *probed, double dating_sd_s);

/* The two that it picks from. */
bool jm_series_from_counter(struct jm_series *series, const struct jm_track *track,
                            const struct jm_counter *counter);
bool jm_series_from_power(struct jm_series *series, const struct jm_track *track);

#endif
