#include "timeline/trace.h"

#include <math.h>

struct jm_trace *jm_trace_new(int64_t origin_ns) {
    struct jm_trace *trace = calloc(1, sizeof *trace);
    if (trace != NULL) {
        trace->origin_ns = origin_ns;
        trace->step_ns = 5 * JM_MS;
    }
    return trace;
}

static void widen(struct jm_trace *trace) {
    for (size_t i = 0; i < JM_TRACE_BINS / 2; i++) {
        const struct jm_trace_bin *pair = &trace->bins[2 * i];
        trace->bins[i] =
            (struct jm_trace_bin){pair[0].energy_j + pair[1].energy_j, pair[0].covered_s + pair[1].covered_s};
    }
    memset(&trace->bins[JM_TRACE_BINS / 2], 0, sizeof trace->bins / 2);
    trace->step_ns *= 2;
}

void jm_trace_add(struct jm_trace *trace, const struct jm_model *model, const jm_schedule *schedule,
                  struct jm_span span) {
    while ((span.to_ns - trace->origin_ns) / trace->step_ns >= JM_TRACE_BINS) {
        widen(trace);
    }
    for (int64_t from_ns = jm_max_ns(span.from_ns, trace->origin_ns); from_ns < span.to_ns;) {
        const int64_t bin = (from_ns - trace->origin_ns) / trace->step_ns;
        const int64_t to_ns = jm_min_ns(trace->origin_ns + (bin + 1) * trace->step_ns, span.to_ns);
        const double watts = jm_model_watts(model, schedule, (struct jm_span){from_ns, to_ns});
        if (!isnan(watts)) {
            trace->bins[bin].energy_j += (float)(watts * jm_seconds(to_ns - from_ns));
            trace->bins[bin].covered_s += (float)jm_seconds(to_ns - from_ns);
        }
        trace->bin_count = (size_t)bin + 1;
        from_ns = to_ns;
    }
}

double jm_trace_watts(const struct jm_trace *trace, size_t bin) {
    return trace->bins[bin].covered_s > 0 ? trace->bins[bin].energy_j / trace->bins[bin].covered_s : NAN;
}
