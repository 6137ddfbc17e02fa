/* What one meter saw over a stretch, in a form that adds up. */
#ifndef JM_TIMELINE_TALLY_H
#define JM_TIMELINE_TALLY_H

#include <stdint.h>

#include "timeline/reading.h"

/* From the best source to the worst. */
enum jm_method {
    JM_METHOD_NONE,
    JM_METHOD_COUNTER,
    JM_METHOD_COARSE_COUNTER,
    JM_METHOD_POWERMETRICS,
    JM_METHOD_AGENT_COUNTER,
    JM_METHOD_ANCHORED_RING,
    JM_METHOD_ANCHORED_POWER,
    JM_METHOD_RING,
    JM_METHOD_POWER,
    JM_METHOD_ESTIMATE
};

enum jm_flag {
    JM_FLAG_UNMEASURED = 1 << 0, /* some of the stretch is missing from the figure */
    JM_FLAG_PROVISIONAL = 1 << 1,
    JM_FLAG_LOST = 1 << 2,
    JM_FLAG_RESET = 1 << 3,
    JM_FLAG_GLITCH = 1 << 4,
    JM_FLAG_SUSPEND = 1 << 5,
    JM_FLAG_STUCK = 1 << 6,
    JM_FLAG_MISMATCH = 1 << 7,
    JM_FLAG_COUNTER_FAILED = 1 << 8
};

struct jm_span {
    int64_t from_ns, to_ns;
};

enum jm_health_mean { JM_CLOCK_MHZ, JM_CLOCK_PCT, JM_BUSY_PCT, JM_MEM_BUSY_PCT, JM_THROTTLED_PCT, JM_MEANS };

/* What no reading gave is NAN. */
struct jm_health_tally {
    uint32_t readings; /* 0: nothing else here is set */
    int throttle;
    float mean[JM_MEANS];
    float temp_start_c, temp_end_c, temp_max_c, power_limit_w;
};

/* A zeroed tally is empty. */
struct jm_tally {
    double energy_j;
    float random_var;     /* in square joules: noise, timing, and what the meter did not see */
    float separation_var; /* from telling phases apart */
    float scale_sd_j;     /* grows in step with the energy */
    float peak_w;         /* over about 100 ms; 0 for a shorter stretch */
    uint32_t samples;
    uint16_t flags;
    uint8_t method; /* JM_METHOD_NONE: none of the stretch was measured */
    struct jm_health_tally health;
};

void jm_tally_add(struct jm_tally *sum, const struct jm_tally *later);
double jm_tally_variance(const struct jm_tally *tally);

void jm_health_tally_of(const struct jm_health *health, struct jm_health_tally *tally);
void jm_health_add_later(struct jm_health_tally *sum, const struct jm_health_tally *later);
void jm_health_add_card(struct jm_health_tally *sum, const struct jm_health_tally *card);

/* Standard deviations in the half-width of a 95% interval. */
#define JM_Z95 1.96

#endif
