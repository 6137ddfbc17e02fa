/* What every NVML call goes through: checks, counts, faults and latency. */
#ifndef JM_SIM_CALL_H
#define JM_SIM_CALL_H

#include <math.h>

#include "machine.h"
#include "nvml_api.h"

/* Slice 0 is the whole card, and MIG slices count from 1. */
struct gpu *handle_of(int index, int slice);

struct call {
    struct sim *sim;
    struct card *card;
    int index, slice;
    int status;
    int64_t latency_after_ns;
};

bool call_admit(struct call *call, const struct gpu *gpu, int kinds, bool arguments_valid);
int call_end(struct call *call);

/* Returns true, with the card locked, if the call is to be answered. Either way, finish with call_end(),
 * which returns call->status. The second test is for the static analyser, which does not see into
 * call_admit(). */
static inline bool call_begin(struct call *call, const struct gpu *gpu, int kinds, bool arguments_valid) {
    return call_admit(call, gpu, kinds, arguments_valid) && arguments_valid;
}

/* Sets the call's status, and returns whether it is a success. */
static inline bool call_allowed(struct call *call, int status) {
    call->status = status;
    return status == NVML_SUCCESS;
}

static inline unsigned milliwatts(double watts) {
    return (unsigned)fmin(round(watts * 1000), UINT32_MAX);
}

#endif
