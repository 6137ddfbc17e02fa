/* Finds the states that the looks cannot tell apart.
 *
 * If a state's share of the looks is nearly fixed by the other states' shares, what little variation remains
 * is no larger than the errors of the marks and of the sensor's window. Least squares would then turn those
 * errors into a confident, wrong answer. Such states are tied to a shared power, and given a wide bar. */
#ifndef JM_TIMELINE_TIES_H
#define JM_TIMELINE_TIES_H

#include "timeline/matrix.h"

struct jm_overlap_sums {
    struct jm_matrix products;
    double looks_with[JM_MAX_COLUMNS];
    double looks;
};

struct jm_overlaps {
    struct jm_overlap_sums all;
    struct jm_overlap_sums inner; /* the looks that touch no plateau */
};

struct jm_ties {
    int count, size;
    bool is_lock_step;                               /* a state that takes much of the time is among them */
    double blind[JM_MAX_COLUMNS][JM_MAX_COLUMNS];    /* a change of powers that no look would show */
    double contrast[JM_MAX_COLUMNS][JM_MAX_COLUMNS]; /* of length 1; zero for equal powers */
};

void jm_overlaps_clear(struct jm_overlaps *overlaps, int size);
void jm_overlaps_add(struct jm_overlaps *overlaps, const struct jm_makeup *makeup);
void jm_ties_find(const struct jm_overlaps *overlaps, struct jm_ties *ties);

/* Of the multiple of that tie's blind direction by which the true powers differ from the shared one. */
double jm_tie_variance(const struct jm_ties *ties, int tie, const struct jm_layout *layout,
                       const double *watts);

#endif
