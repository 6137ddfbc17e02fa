/* Power over time, in a fixed number of bins that widen as time goes on. */
#ifndef JM_TIMELINE_TRACE_H
#define JM_TIMELINE_TRACE_H

#include "timeline/model.h"

enum { JM_TRACE_BINS = 2048 };

struct jm_trace {
    int64_t origin_ns, step_ns;
    size_t bin_count;
    struct jm_trace_bin {
        float energy_j, covered_s;
    } bins[JM_TRACE_BINS];
};

/* NULL when memory is short. Release it with free(). */
struct jm_trace *jm_trace_new(int64_t origin_ns);

/* Spans must come in order. Traces given the same origin and spans have the same bins. */
void jm_trace_add(struct jm_trace *trace, const struct jm_model *model, const jm_schedule *schedule,
                  struct jm_span span);

/* NAN where nothing was measured. */
double jm_trace_watts(const struct jm_trace *trace, size_t bin);

#endif
