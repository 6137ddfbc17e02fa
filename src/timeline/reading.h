/* What meters tell the timeline. */
#ifndef JM_TIMELINE_READING_H
#define JM_TIMELINE_READING_H

#include <stdbool.h>
#include <stdint.h>

/* As a probe found it: each value is the mean over the window, which ends the lag before the value appears.
 * All 0 where nothing was found. */
struct jm_sensor_timing {
    int64_t period_ns, window_ns, lag_ns, lag_sd_ns;
};

/* What is known of a sensor before its first reading. */
struct jm_sensor_facts {
    /* How often the counter moves, where that is so often that a read counts as exact (RAPL: 1 ms). Such a
     * counter is cheap, and is read at marks too. 0: it may move in slow steps, which must be dated. */
    int64_t fast_period_ns;
    uint64_t wrap_uj;          /* the counter's range; 0 if it does not wrap */
    double ceiling_w;          /* the most the device draws for long, such as its highest power limit */
    int64_t power_period_ns;   /* how often the power reading changes */
    int64_t power_window_ns;   /* what that reading averages over */
    int64_t instant_window_ns; /* what the instant reading averages over */
    bool counter_is_part_time; /* as an earlier session found */
    /* The power reading is not modelled, only held: it is of some time in the last period plus window, and
     * a window of 0 means that it may be of one moment. */
    bool power_is_slow;
    /* The counter is rounded down to a multiple of this; 0 where that does not matter. A fast one is so on
     * purpose, and is then read only every fast_period_ns, never at marks. */
    uint64_t coarse_uj;
    bool is_from_agent;
    bool is_from_powermetrics; /* coarse too, but dated by its arrival, and still while its part is off */
    double model_error;        /* for an estimate, its known error as a share of the figure; 0 for a meter */
    struct jm_sensor_timing probed_counter, probed_power, probed_ring;
};

enum jm_throttle {
    JM_THROTTLE_POWER_CAP = 1 << 0,
    JM_THROTTLE_HARDWARE_SLOWDOWN = 1 << 1,
    JM_THROTTLE_SOFTWARE_THERMAL = 1 << 2,
    JM_THROTTLE_HARDWARE_THERMAL = 1 << 3,
    JM_THROTTLE_POWER_BRAKE = 1 << 4
};

/* A GPU's state. What the card does not report is NAN. */
struct jm_health {
    float clock_mhz, max_clock_mhz, busy_pct, mem_busy_pct, temp_c, power_limit_w;
    int throttle; /* enum jm_throttle bits, or -1 if not reported */
};

enum jm_reading_kind {
    JM_READING_COUNTER, /* energy_uj, from a counter that is read freely */
    JM_READING_ANCHOR,  /* energy_uj, from a fragile counter that is read seconds apart */
    JM_READING_POWER,   /* watts, from the ordinary power reading */
    JM_READING_INSTANT, /* watts, from the instant reading, just after a counter step */
    JM_READING_RING,    /* watts, one of the driver's own samples; both instants are its stamp */
    JM_READING_HEALTH,
    JM_READING_FAILURE, /* neither the counter nor the power reading answered */
    JM_READING_SUSPEND  /* the machine slept between the two instants */
};

struct jm_reading {
    enum jm_reading_kind kind;
    int64_t asked_ns, answered_ns;
    union {
        uint64_t energy_uj;
        double watts;
        struct jm_health health;
    };
};

#endif
