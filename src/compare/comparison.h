/* One block of a comparison: the runs of several commands under the same settings. */
#ifndef JM_COMPARE_COMPARISON_H
#define JM_COMPARE_COMPARISON_H

#include <jansson.h>
#include <math.h>

#include "session/warnings.h"
#include "stats/difference.h"
#include "stats/quantile.h"

#define JM_USUAL_MAX_RUNS 100

enum jm_metric {
    JM_RUN_ENERGY,
    JM_RUN_DURATION,
    JM_RUN_POWER,
    JM_RUN_EDP,
    JM_RUN_ABOVE_IDLE,
    JM_RUN_CPU_TIME,
    JM_RUN_UNIT_ENERGY,
    JM_RUN_UNIT_DURATION,
    JM_RUN_UNIT_EDP,
    JM_RUN_UNIT_ABOVE_IDLE,
    JM_RUN_UNITS,
    JM_RUN_ERROR_PCT,
    JM_RUN_CLOCK_MHZ,
    JM_RUN_CLOCK_PCT,
    JM_RUN_THROTTLED_PCT,
    JM_RUN_TEMP_START,
    JM_RUN_TEMP_MAX,
    JM_RUN_POWER_LIMIT,
    JM_METRIC_COUNT
};

struct jm_side {
    const char *name;
    json_t *runs;
    struct jm_spread of[JM_METRIC_COUNT]; /* over the runs that have the figure */
    struct jm_difference energy, time,
        above_idle; /* against the baseline; per unit where the runs have units */
    bool may_stop;  /* as far as until_pct goes */
    bool is_estimated;
    bool has_gaps;       /* a meter failed in some run, or the runs did not all count the same devices */
    bool is_partial;     /* a device is missing from some run */
    bool has_complaints; /* some run is not final, or carries a warning */
};

struct jm_comparison {
    const json_t *request;
    struct jm_side *sides;
    size_t side_count;
    const struct jm_side *baseline;
    bool is_per_unit;
};

/* NAN unless the field is a number. */
static inline double jm_field(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* The request's runs gain above_idle_j. Free the sides afterwards, whatever the status. */
jm_status jm_comparison_read(json_t *request, struct jm_comparison *comparison);

/* "less", "more", "unconvincing", or "none" where the energies cannot be judged. */
const char *jm_verdict(const struct jm_comparison *comparison, const struct jm_side *side);

/* These four are false or NULL when memory is short. */
json_t *jm_headline(const struct jm_comparison *comparison, const struct jm_side *side);
bool jm_warn_of_comparison(jm_warnings *warnings, const struct jm_comparison *comparison);
bool jm_warn_of_idle(jm_warnings *warnings, double before_w, double after_w);
json_t *jm_comparison_json(const struct jm_comparison *comparison);

/* jm_compare_json() without the text. */
jm_status jm_compare(json_t *request, json_t **block);

#endif
