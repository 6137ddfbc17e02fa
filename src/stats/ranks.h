/* The Mann-Whitney test. Values must be finite, in any order. */
#ifndef JM_STATS_RANKS_H
#define JM_STATS_RANKS_H

#include <stdbool.h>
#include <stddef.h>

/* Up to this many pairs (200 values a side) every ordering is counted. Beyond it, the normal curve serves. */
#define JM_EXACT_PAIRS 40000

struct jm_values {
    const double *at;
    size_t count;
};

struct jm_rank_test {
    double p;      /* twice the smaller tail, given the ties; NAN when a side is empty */
    int direction; /* 1 when b tends to be above a, -1 when below, else 0 */
};

/* These two are false when memory is short. */
bool jm_rank_test(struct jm_values a, struct jm_values b, struct jm_rank_test *test);

/* How many of the smallest values of U, from 0 up, give p <= alpha without ties. 0: the sides are too few. */
bool jm_rank_rejections(size_t a_count, size_t b_count, double alpha, size_t *rejections);

#endif
