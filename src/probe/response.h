/* Fits a sensor's period, window and lag to its response to a known load. No I/O or clock. */
#ifndef JM_PROBE_RESPONSE_H
#define JM_PROBE_RESPONSE_H

#include "base/array.h"
#include "base/units.h"

/* The load was on for this stretch, and for before_ns in all before it. */
struct probe_burst {
    int64_t from_ns, to_ns, before_ns;
};

typedef JM_ARRAY(struct probe_burst) probe_wave;

/* A new value, which appeared between the two instants. */
struct probe_update {
    int64_t after_ns, by_ns;
    double value; /* watts; for a counter, the joules since the update before */
};

typedef JM_ARRAY(struct probe_update) probe_updates;

/* Errors are half-widths of 95% intervals. What could not be found is NAN. */
struct probe_response {
    double period_s;
    int64_t step_ns; /* with a period, the instant of one update */
    /* Each value is the mean over the window, which ends the lag before the value appears. */
    double window_s, window_err_s, lag_s, lag_err_s;
    double low_w, high_w; /* without and with the load */
};

enum probe_values { PROBE_WATTS, PROBE_JOULES };

struct probe_response probe_fit(const probe_updates *updates, enum probe_values values,
                                const probe_wave *wave);

#endif
