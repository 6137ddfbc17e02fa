/* What a second of CPU time costs, where nothing measures it. */
#ifndef JM_METERS_CPU_MODEL_H
#define JM_METERS_CPU_MODEL_H

#include <stddef.h>

#include "meters/cpuinfo.h"

/* The truth may be three times the figure. docs/estimates.md holds this against measurements. */
#define JM_CPU_MODEL_ERROR 2.0

struct jm_cpu_model {
    const char *microarchitecture;
    double idle_w, full_w; /* for each hardware thread */
};

/* The last one is for a CPU that is not recognised. */
extern const struct jm_cpu_model jm_cpu_models[];
extern const size_t jm_cpu_model_count;

const struct jm_cpu_model *jm_cpu_model_of(struct jm_cpu_identity cpu);

#endif
