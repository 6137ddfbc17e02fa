#ifndef JM_STATS_QUANTILE_H
#define JM_STATS_QUANTILE_H

#include <stddef.h>

struct jm_spread {
    double min, q1, median, q3, max, mean;
    double spread; /* (q3 - q1) / median */
};

/* Sorts values. Quartiles are by linear interpolation. With no values, all is NAN. */
struct jm_spread jm_spread_of(double *values, size_t count);

#endif
