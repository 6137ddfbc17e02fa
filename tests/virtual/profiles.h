/* Whole profiles on the rig: the product says which trial comes next, and measures it. */
#ifndef VIRTUAL_PROFILES_H
#define VIRTUAL_PROFILES_H

#include "profile/request.h"

struct workload {
    double watts, iteration_s;
    double
        unsteadiness; /* the standard deviation of a 1 s window's length, as a share; less for longer ones */
};

struct profiled {
    struct jm_course course;
    jm_trials trials;
    double elapsed_s; /* calibration included */
};

/* The defaults, with a relative threshold of 1%. */
struct jm_plan default_plan(enum jm_profile_method method, struct workload work);

/* Runs the plan to its end on a new machine. */
struct profiled profile_on(unsigned seed, const char *settings, struct workload work,
                           const struct jm_plan *plan);
void profiled_free(struct profiled *profiled);

#endif
