/* Holds a counter against integrated power. */
#ifndef JM_TIMELINE_CROSSCHECK_H
#define JM_TIMELINE_CROSSCHECK_H

#include "timeline/track.h"

/* Power readings, and how they relate to the true power. */
struct jm_witness {
    const jm_samples *samples;
    double delay_s; /* from the middle of what a reading averages to the reading */
    bool part_time; /* it misses most of the time, so a periodic load can fool it for good */
    double ceiling_w;
};

struct jm_integral {
    double energy_j;
    double ends_j;      /* the most that the delay at both ends can have changed it */
    double sampling_sd; /* in joules */
    double shift_j;     /* what was added for the delay */
};

/* Whether its samples come often enough to be of use. */
bool jm_track_has_ring(const struct jm_track *track);

/* What the power reading averages over: as is known of the card, unless its readings disprove that. */
int64_t jm_power_window_ns(const struct jm_track *track);

struct jm_witness jm_ring_witness(const struct jm_track *track);
struct jm_witness jm_power_witness(const struct jm_track *track);

/* The usual time between samples; there must be two. */
int64_t jm_samples_period_ns(const jm_samples *samples);

/* Samples further apart than this say nothing of the time between them. */
#define JM_SAMPLE_HOLE_NS (2500 * JM_MS)

/* False if the samples do not cover the span. */
bool jm_witness_integrate(const struct jm_witness *witness, struct jm_span span,
                          struct jm_integral *integral);

/* Whether the counter clearly differs from power, over all its ticks or over a few seconds of them. */
bool jm_counter_disagrees(const struct jm_track *track, const struct jm_counter *counter);

/* What a fragile counter says the witness must be multiplied by. False if the anchors cannot tell. */
bool jm_anchor_gain(const struct jm_track *track, const struct jm_witness *witness, double *gain, double *sd);

enum jm_watchfulness { JM_NO_EVIDENCE, JM_FULL_TIME, JM_PERHAPS_PART_TIME, JM_PART_TIME };

/* A counter whose steps are the instant reading times the period shares that reading's blind time. */
enum jm_watchfulness jm_counter_watchfulness(const struct jm_track *track);

#endif
