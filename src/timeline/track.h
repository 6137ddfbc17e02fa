/* One meter's recent readings, sorted by kind. */
#ifndef JM_TIMELINE_TRACK_H
#define JM_TIMELINE_TRACK_H

#include "timeline/counter.h"

struct jm_sample {
    int64_t at_ns;
    double watts;
};

typedef JM_ARRAY(struct jm_sample) jm_samples;

struct jm_health_sample {
    int64_t at_ns;
    struct jm_health health;
};

struct jm_incident {
    struct jm_span span;
    uint16_t flags;
};

struct jm_track {
    struct jm_sensor_facts facts;
    struct jm_counter counter, anchors;
    jm_samples power, ring;
    JM_ARRAY(struct jm_health_sample) health;
    JM_ARRAY(struct jm_incident) incidents;
    double first_step_w, first_power_w; /* the first dated step, and the power read beside it */
    int64_t answered_ns;                /* the latest good energy or power reading; 0 before the first */
    int64_t failing_since_ns;           /* 0 while the meter answers */
    bool power_has_jumped;              /* in readings that are gone */
    bool is_lost;                       /* it has been failing for too long for a passing fault */
    uint64_t generation;                /* rises with each reading that may change a figure */
};

/* False when memory is short. */
bool jm_track_add(struct jm_track *track, const struct jm_reading *reading);

/* Forgets all but the last of each kind of reading before that instant. */
void jm_track_trim(struct jm_track *track, int64_t before_ns);

/* The flags of every incident that touches the span. */
uint16_t jm_track_flags(const struct jm_track *track, struct jm_span span);

/* From the readings inside the span, or else the nearest. */
void jm_track_health(const struct jm_track *track, struct jm_span span, struct jm_health_tally *tally);

void jm_track_free(struct jm_track *track);

#endif
