/* How one sample differs from a baseline, and when enough has been measured. */
#ifndef JM_STATS_DIFFERENCE_H
#define JM_STATS_DIFFERENCE_H

#include "stats/ranks.h"

#define JM_CONVINCING_P 0.05

/* Percentages are of the baseline. What cannot be had is NAN. */
struct jm_difference {
    double pct;               /* from median to median */
    double low_pct, high_pct; /* its 95% interval */
    double p;
    bool is_convincing; /* p is low enough, and ranks and medians point the same way */
    bool is_too_few;    /* no order of so few values is convincing; the interval then assumes normal noise */
};

/* False when memory is short. */
bool jm_difference_of(struct jm_values baseline, struct jm_values other, struct jm_difference *change);

/* Whether a comparison that wants an interval of plus or minus half_width_pct may stop here. The values are
 * in the order of their rounds. False when memory is short. */
bool jm_may_stop(struct jm_values baseline, struct jm_values other, double half_width_pct, bool *may_stop);

#endif
