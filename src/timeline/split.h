/* Splits each look's energy among the segments in it, and adds up the part that falls in given stays.
 *
 * The fit says what each segment should have used. What the look saw beyond that goes mostly to whatever is
 * least certain, so the parts always add up to the reading. */
#ifndef JM_TIMELINE_SPLIT_H
#define JM_TIMELINE_SPLIT_H

#include "timeline/fit.h"

/* A look's energy, split. The parts are the head of a plateau, the tail of one, and the short segments. */
enum { JM_SHORTS = JM_ENDS, JM_PARTS };

struct jm_cell {
    struct jm_span support;
    double energy_j, weight;
    float part_j[JM_PARTS];
    float part_size[JM_PARTS]; /* seconds for a plateau; fitted joules for the short segments */
    float share[JM_PARTS];     /* of a surprise in the look */
    float end_var[JM_ENDS];
    float short_square_s, look_var;
    int32_t row;   /* in the split's rows; -1 without short segments */
    bool has_gaps; /* the window misses part of the support */
};

struct jm_split {
    struct jm_aim aim;
    struct jm_fit fit;
    JM_ARRAY(struct jm_cell) cells; /* one for each look of the layout */
    JM_ARRAY(float) rows;           /* each column's seconds in a window, scaled up to the support */
};

/* Reuses the split's memory. False when memory is short. */
bool jm_split_build(struct jm_split *split, const struct jm_layout *layout, const jm_schedule *schedule,
                    struct jm_aim aim);
void jm_split_free(struct jm_split *split);

struct jm_question {
    const struct jm_stay *stays; /* in order, not overlapping */
    size_t count;
    int64_t until_ns; /* later time is left out */
    bool is_total;    /* of all that a name did, in which its segments' strays cancel */
    bool energy_only;
    struct jm_span seams; /* where folds cut a stay that goes on; 0 for none */
};

struct jm_answer {
    double energy_j, covered_s, random_var, separation_var;
    uint32_t looks;
    uint16_t flags;
};

struct jm_answer jm_split_answer(const struct jm_split *split, const struct jm_layout *layout,
                                 const jm_schedule *schedule, const struct jm_question *question);

#endif
