/* Finds the sensor's lag and window from the data, within what is known of the sensor. */
#ifndef JM_TIMELINE_AIM_H
#define JM_TIMELINE_AIM_H

#include "timeline/fit.h"

enum { JM_MAX_AIMS = 4 };

/* The first is the likeliest. A figure's variance gains, for each other, weight * (its difference)^2. */
struct jm_aims {
    struct jm_aim at[JM_MAX_AIMS];
    double weight[JM_MAX_AIMS];
    int count;
};

void jm_aims_find(const struct jm_layout *layout, const jm_schedule *schedule, struct jm_aims *aims);

#endif
