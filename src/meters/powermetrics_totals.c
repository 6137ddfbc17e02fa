#include "meters/powermetrics_totals.h"

#include <math.h>

#include "base/units.h"

/* The timeline takes a leap that no device could make for a reset, and leaves that stretch unmeasured. */
static const uint64_t UNKNOWN_UJ = UINT64_C(100000000000000);

/* Samples follow each other without a gap, and none arrives before it has ended. So the promptest arrivals
 * date them all, and only a delay that lasts is taken for drift. */
static int64_t end_of(struct jm_soc_totals *totals, int64_t start_ns, const struct jm_soc_sample *sample) {
    const int64_t delay_ns = sample->seen_ns - (start_ns + sample->elapsed_ns);
    int64_t shift_ns = jm_min_ns(delay_ns, 0);
    if (sample->elapsed_ns == 0) {
        shift_ns = delay_ns;
    } else if (sample->seen_ns - totals->seen_ns > sample->elapsed_ns / 2) {
        /* Else it is part of a backlog, whose delay says nothing. */
        shift_ns = delay_ns;
        for (int i = JM_SOC_KEPT_DELAYS - 1; i >= 0; i--) {
            shift_ns = jm_min_ns(shift_ns, totals->delays_ns[i]);
            totals->delays_ns[i] = i > 0 ? totals->delays_ns[i - 1] : delay_ns;
        }
    }
    for (int i = 0; i < JM_SOC_KEPT_DELAYS; i++) {
        totals->delays_ns[i] = jm_max_ns(totals->delays_ns[i] - shift_ns, 0);
    }
    return jm_max_ns(start_ns + sample->elapsed_ns + shift_ns, start_ns);
}

void jm_soc_totals_add(struct jm_soc_totals *totals, const struct jm_soc_sample *sample) {
    if (totals->count == 0) {
        if (isnan(sample->energy_j[JM_SOC_CPU])) {
            return;
        }
        totals->at[totals->count++].at_ns = sample->seen_ns - sample->elapsed_ns;
        for (int part = 0; part < JM_SOC_PARTS; part++) {
            totals->has_part[part] = !isnan(sample->energy_j[part]);
        }
    }
    struct jm_soc_total total = totals->at[(totals->count - 1) % JM_SOC_KEPT_TOTALS];
    total.at_ns = end_of(totals, total.at_ns, sample);
    for (int part = 0; part < JM_SOC_PARTS; part++) {
        const double energy_j = sample->energy_j[part];
        total.energy_uj[part] += isnan(energy_j) ? UNKNOWN_UJ : (uint64_t)llround(energy_j * 1e6);
    }
    totals->seen_ns = sample->seen_ns;
    totals->at[totals->count++ % JM_SOC_KEPT_TOTALS] = total;
}
