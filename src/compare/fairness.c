/* What a reviewer could hold against a comparison. */
#include "compare/comparison.h"

#include "base/text.h"
#include "compare/decimal.h"

#define METER_PERIOD_S 0.1
#define COARSE_ERROR_PCT 5.0
#define IDLE_DRIFT_SHARE 0.05
#define IDLE_DRIFT_FLOOR_W 1.0
/* A driver rounds a lock to a clock that the card has, and those are up to 15 MHz apart. */
#define LOCK_TOLERANCE_MHZ 15.0

static bool warn_of_conditions(jm_warnings *warnings, const struct jm_side *baseline,
                               const struct jm_side *side) {
    static const struct {
        enum jm_metric metric;
        double tolerance;
        const char *code, *what, *unit, *advice;
    } conditions[] = {
        {JM_RUN_THROTTLED_PCT, 10, "throttling_differs", "were throttled for different shares of their time",
         "%", "part of the change may come from the card's limits"},
        {JM_RUN_CLOCK_PCT, 3, "clock_differs", "ran at different GPU clocks", "% of the maximum",
         "a lock on a clock that both can hold evens that out"},
        {JM_RUN_TEMP_START, 3, "start_temperature_differs", "started at different temperatures", " °C",
         "a warmer card leaks more, so let it cool before each run"},
    };
    bool stored = true;
    for (size_t i = 0; i < JM_COUNT_OF(conditions); i++) {
        const double ours = side->of[conditions[i].metric].median;
        const double theirs = baseline->of[conditions[i].metric].median;
        if (fabs(ours - theirs) > conditions[i].tolerance) {
            stored &= jm_warn(warnings, conditions[i].code, "%s and %s %s (%s against %s%s); %s.", side->name,
                              baseline->name, conditions[i].what, jm_decimal(ours, 0).text,
                              jm_decimal(theirs, 0).text, conditions[i].unit, conditions[i].advice);
        }
    }
    return stored;
}

static bool warn_of_length(jm_warnings *warnings, const struct jm_side *side) {
    const double duration_s = side->of[JM_RUN_DURATION].median;
    const double error_pct = side->of[JM_RUN_ERROR_PCT].median;
    if (duration_s < METER_PERIOD_S) {
        return jm_warn(warnings, "short_runs",
                       "The runs of %s are too short: %s ms, and a meter may update only every 100 ms. Check "
                       "that it does its work, and give each run more of it.",
                       side->name, jm_decimal(1000 * duration_s, 1).text);
    }
    return side->is_estimated || !(error_pct > COARSE_ERROR_PCT) ||
           jm_warn(
               warnings, "short_runs",
               "The runs of %s are too short for these meters: each is known to ±%s%%. Give each run more "
               "work.",
               side->name, jm_decimal(error_pct, 0).text);
}

/* Names the card and run that fell furthest. */
static bool warn_of_lock(jm_warnings *warnings, const json_t *request, const struct jm_side *side) {
    double worst_mhz = NAN;
    double shortfall_mhz = LOCK_TOLERANCE_MHZ;
    const char *card = NULL;
    for (size_t run = 0; run < json_array_size(side->runs); run++) {
        const json_t *meters = json_object_get(json_array_get(side->runs, run), "meters");
        for (size_t i = 0; i < json_array_size(meters); i++) {
            const json_t *meter = json_array_get(meters, i);
            const char *id = json_string_value(json_object_get(meter, "id"));
            const double own_mhz = jm_field(json_object_get(request, "locks_mhz"), id != NULL ? id : "");
            const double lock_mhz = isnan(own_mhz) ? jm_field(request, "locked_mhz") : own_mhz;
            const double clock_mhz = jm_field(json_object_get(meter, "gpu"), "clock_mhz");
            if (lock_mhz - clock_mhz > shortfall_mhz) {
                shortfall_mhz = lock_mhz - clock_mhz;
                worst_mhz = clock_mhz;
                card = json_string_value(json_object_get(meter, "name"));
            }
        }
    }
    return isnan(worst_mhz) ||
           jm_warn(
               warnings, "below_lock",
               "Under %s, %s fell below its lock of %s MHz, to %s MHz over a run; a lock does not override "
               "the power and heat limits, so choose a lower one.",
               side->name, card != NULL ? card : "a card", jm_decimal(worst_mhz + shortfall_mhz, 0).text,
               jm_decimal(worst_mhz, 0).text);
}

static bool is_known(const jm_warnings *warnings, const char *text) {
    char kept[sizeof warnings->at->text];
    jm_format_text(kept, sizeof kept, "%s", text);
    jm_make_printable(kept);
    for (size_t i = 0; i < warnings->count; i++) {
        if (strcmp(warnings->at[i].text, kept) == 0) {
            return true;
        }
    }
    return false;
}

/* The runs' own warnings, each once. */
static bool repeat_warnings(jm_warnings *warnings, const struct jm_side *side) {
    bool stored = true;
    for (size_t i = 0; i < json_array_size(side->runs); i++) {
        const json_t *run = json_array_get(side->runs, i);
        const json_t *texts = json_object_get(run, "warnings");
        for (size_t n = 0; n < json_array_size(texts); n++) {
            const char *text = json_string_value(json_array_get(texts, n));
            const char *code = json_string_value(json_array_get(json_object_get(run, "warning_codes"), n));
            if (text != NULL && !is_known(warnings, text)) {
                stored &= jm_warn(warnings, code != NULL ? code : "run_warning", "%s", text);
            }
        }
    }
    return stored;
}

bool jm_warn_of_idle(jm_warnings *warnings, double before_w, double after_w) {
    return !(fabs(after_w - before_w) > fmax(IDLE_DRIFT_SHARE * before_w, IDLE_DRIFT_FLOOR_W)) ||
           jm_warn(warnings, "idle_drift",
                   "Idle power drifted from %s W before the runs to %s W after them, so energy above idle is "
                   "uncertain; the machine may have warmed up, or other work may be running.",
                   jm_decimal(before_w, 1).text, jm_decimal(after_w, 1).text);
}

bool jm_warn_of_comparison(jm_warnings *warnings, const struct jm_comparison *comparison) {
    bool stored = true;
    bool is_too_few = false;
    for (size_t i = 0; i < comparison->side_count; i++) {
        const struct jm_side *side = &comparison->sides[i];
        const bool both_ran =
            json_array_size(side->runs) > 0 && json_array_size(comparison->baseline->runs) > 0;
        is_too_few |= side != comparison->baseline && both_ran && side->time.is_too_few;
        stored &= repeat_warnings(warnings, side) && warn_of_length(warnings, side) &&
                  warn_of_lock(warnings, comparison->request, side) &&
                  warn_of_conditions(warnings, comparison->baseline, side);
    }
    stored &= !is_too_few || jm_warn(warnings, "few_runs",
                                     "Too few runs: no difference can be convincing (p <= 0.05) with fewer "
                                     "than 4 runs each, and 5 can reach p = 0.008.");
    return stored && jm_warn_of_idle(warnings, jm_field(comparison->request, "idle_w"),
                                     jm_field(comparison->request, "idle_after_w"));
}
