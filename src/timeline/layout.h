/* Lays a series over the schedule. A segment long enough to hold a whole look is a plateau: its power next
 * to each end is read off directly. Every shorter segment takes the power of its state, a column of the fit.
 */
#ifndef JM_TIMELINE_LAYOUT_H
#define JM_TIMELINE_LAYOUT_H

#include "timeline/schedule.h"
#include "timeline/series.h"

enum { JM_MAX_COLUMNS = 48, JM_ON_PLATEAU = 255 };

/* The two ends of a plateau. */
enum jm_end { JM_HEAD, JM_TAIL, JM_ENDS };

struct jm_plateau {
    int64_t segment;
    int64_t seen_alone_ns; /* where its first whole look ends */
    double watts[JM_ENDS], sd_w[JM_ENDS];
    bool named;
    size_t looks; /* whole ones */
};

struct jm_placed_look {
    struct jm_look look;
    int64_t segment; /* the one that holds it whatever the lag, or -1 */
    bool merged;     /* of several looks, so its window is its whole stretch */
    float swing_w;   /* how far the readings move around it */
};

struct jm_layout {
    struct jm_sensor sensor;
    JM_ARRAY(struct jm_placed_look) looks;
    JM_ARRAY(struct jm_plateau) plateaus;
    JM_ARRAY(uint8_t) columns; /* for each segment that the looks reach */
    uint64_t states[JM_MAX_COLUMNS];
    int own_columns;    /* those of one state each */
    int column_count;   /* one more, if the states that found no room share it */
    size_t mixed_looks; /* those in no single segment */
    double mean_w;      /* of all looks */
    double noise;       /* of a look, as a share of it, from the plateaus; NAN if they cannot tell */
};

/* Reuses the layout's memory. False when memory is short. */
bool jm_layout_build(struct jm_layout *layout, const struct jm_series *series, const jm_schedule *schedule);
void jm_layout_free(struct jm_layout *layout);

/* A card that draws more is at work. */
double jm_idle_limit_w(const struct jm_sensor *sensor);

/* The segment must be a plateau. */
const struct jm_plateau *jm_layout_plateau(const struct jm_layout *layout, size_t segment);

/* The latest plateau of that state, or NULL. */
const struct jm_plateau *jm_layout_plateau_like(const struct jm_layout *layout, const jm_schedule *schedule,
                                                uint64_t state);

/* What a stretch near one look is made of. */
struct jm_makeup {
    double end_s[JM_ENDS]; /* in the head of one plateau, and the tail of another */
    double end_w[JM_ENDS], end_sd_w[JM_ENDS];
    double end_doubt_w[JM_ENDS]; /* named work may start or finish unlike it runs */
    double column_s[JM_MAX_COLUMNS];
    double short_s, short_square_s; /* over the short segments: the sum of lengths, and of their squares */
};

void jm_layout_makeup(const struct jm_layout *layout, const jm_schedule *schedule, const struct jm_look *look,
                      struct jm_span span, struct jm_makeup *makeup);

/* Which end of the plateau a look lies in. */
static inline enum jm_end jm_plateau_end(const struct jm_plateau *plateau, int64_t look_to_ns) {
    return look_to_ns < plateau->seen_alone_ns ? JM_HEAD : JM_TAIL;
}

/* Before the data tell, named work is taken to stray this far from its usual power. */
#define JM_PRIOR_STRAY 0.05

/* And the powers of different states to scatter this far around their mean. */
#define JM_PRIOR_SCATTER 0.52

#endif
