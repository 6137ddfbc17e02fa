/* Turns powermetrics' samples into running totals with dates. A sample says how long it lasted, but when it
 * ended only to the second. */
#ifndef JM_METERS_POWERMETRICS_TOTALS_H
#define JM_METERS_POWERMETRICS_TOTALS_H

#include "meters/meter.h"
#include "meters/powermetrics_parser.h"

struct jm_soc_total {
    int64_t at_ns;
    uint64_t energy_uj[JM_SOC_PARTS];
};

enum { JM_SOC_KEPT_TOTALS = JM_MOST_DATED, JM_SOC_KEPT_DELAYS = 3 };

/* A zeroed one is empty. Total n is at n % JM_SOC_KEPT_TOTALS. */
struct jm_soc_totals {
    struct jm_soc_total at[JM_SOC_KEPT_TOTALS];
    uint64_t count;
    bool has_part[JM_SOC_PARTS]; /* as the first good sample had it */
    int64_t seen_ns, delays_ns[JM_SOC_KEPT_DELAYS];
};

void jm_soc_totals_add(struct jm_soc_totals *totals, const struct jm_soc_sample *sample);

#endif
