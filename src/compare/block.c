/* A comparison as JSON, and the library's entry to it. */
#include "compare/comparison.h"

#include "base/text.h"
#include "compare/decimal.h"
#include "session/json.h"

static json_t *spread_json(const struct jm_spread *of) {
    if (isnan(of->median)) {
        return json_null();
    }
    return json_pack("{so so so so so so}", "median", jm_json_number(of->median), "q1",
                     jm_json_number(of->q1), "q3", jm_json_number(of->q3), "spread",
                     jm_json_number(fabs(of->spread)), "min", jm_json_number(of->min), "max",
                     jm_json_number(of->max));
}

static json_t *gpu_json(const struct jm_spread *of) {
    if (isnan(of[JM_RUN_CLOCK_MHZ].median) && isnan(of[JM_RUN_TEMP_MAX].max) &&
        isnan(of[JM_RUN_THROTTLED_PCT].mean)) {
        return json_null();
    }
    return json_pack("{so so so so so so}",                                          //
                     "clock_mhz", jm_json_number(of[JM_RUN_CLOCK_MHZ].median),       //
                     "clock_pct", jm_json_number(of[JM_RUN_CLOCK_PCT].median),       //
                     "throttled_pct", jm_json_number(of[JM_RUN_THROTTLED_PCT].mean), //
                     "temp_start_c", jm_json_number(of[JM_RUN_TEMP_START].median),   //
                     "temp_max_c", jm_json_number(of[JM_RUN_TEMP_MAX].max),          //
                     "power_limit_w", jm_json_number(of[JM_RUN_POWER_LIMIT].median));
}

static json_t *interval_json(const struct jm_difference *change) {
    return isnan(change->low_pct)
               ? json_null()
               : json_pack("[oo]", jm_json_number(change->low_pct), jm_json_number(change->high_pct));
}

static bool has_verdict(const struct jm_comparison *comparison, const struct jm_side *side) {
    return strcmp(jm_verdict(comparison, side), "none") != 0;
}

static json_t *versus_json(const struct jm_comparison *comparison, const struct jm_side *side) {
    static const struct jm_difference withheld = {NAN, NAN, NAN, NAN, false, false};
    if (side == comparison->baseline) {
        return json_null();
    }
    const struct jm_difference *energy = has_verdict(comparison, side) ? &side->energy : &withheld;
    const struct jm_difference *above_idle = has_verdict(comparison, side) ? &side->above_idle : &withheld;
    return json_pack("{so so so so so so so so so ss so}",                     //
                     "energy_change_pct", jm_json_number(energy->pct),         //
                     "energy_change_ci_pct", interval_json(energy),            //
                     "energy_p", jm_json_number(energy->p),                    //
                     "time_change_pct", jm_json_number(side->time.pct),        //
                     "time_change_ci_pct", interval_json(&side->time),         //
                     "time_p", jm_json_number(side->time.p),                   //
                     "above_idle_change_pct", jm_json_number(above_idle->pct), //
                     "above_idle_change_ci_pct", interval_json(above_idle),    //
                     "above_idle_p", jm_json_number(above_idle->p),            //
                     "verdict", jm_verdict(comparison, side),                  //
                     "headline", jm_headline(comparison, side));
}

static json_t *side_json(const struct jm_comparison *comparison, const struct jm_side *side) {
    static const char *const keys[] = {
        [JM_RUN_ENERGY] = "energy_j",
        [JM_RUN_DURATION] = "duration_s",
        [JM_RUN_POWER] = "avg_w",
        [JM_RUN_EDP] = "edp_js",
        [JM_RUN_ABOVE_IDLE] = "above_idle_j",
        [JM_RUN_CPU_TIME] = "cpu_time_s",
        [JM_RUN_UNIT_ENERGY] = "energy_per_unit_j",
        [JM_RUN_UNIT_DURATION] = "duration_per_unit_s",
        [JM_RUN_UNIT_EDP] = "edp_per_unit_js",
        [JM_RUN_UNIT_ABOVE_IDLE] = "above_idle_per_unit_j",
    };
    json_t *command = json_pack("{ss sb}", "name", side->name, "estimated", side->is_estimated);
    int failed = 0;
    for (size_t metric = 0; metric < JM_COUNT_OF(keys); metric++) {
        failed |= json_object_set_new(command, keys[metric], spread_json(&side->of[metric]));
    }
    failed |=
        json_object_update_new(command, json_pack("{so so sO}", "gpu", gpu_json(side->of), "vs_baseline",
                                                  versus_json(comparison, side), "runs", side->runs));
    if (failed) {
        json_decref(command);
        return NULL;
    }
    return command;
}

/* Whether until_pct asks for another round. *stored is cleared when memory is short. */
static bool wants_more(const struct jm_comparison *comparison, jm_warnings *warnings, bool *stored) {
    const double until_pct = jm_field(comparison->request, "until_pct");
    const double given_max = jm_field(comparison->request, "max_runs");
    bool wanted = false;
    for (size_t i = 0; until_pct > 0 && i < comparison->side_count; i++) {
        const struct jm_side *side = &comparison->sides[i];
        const struct jm_difference *energy = &side->energy;
        const size_t runs = json_array_size(side->runs);
        if (side == comparison->baseline || side->may_stop || (runs > 0 && !has_verdict(comparison, side))) {
            continue;
        }
        const double half_width_pct = (energy->high_pct - energy->low_pct) / 2;
        if ((double)runs < (isnan(given_max) ? JM_USUAL_MAX_RUNS : given_max)) {
            wanted = true;
        } else if (!(half_width_pct <= until_pct)) {
            *stored &= jm_warn(
                warnings, "until_not_reached",
                "After %zu runs, the most allowed, the interval for %s is ±%s%%, not the ±%s%% "
                "asked for.",
                runs, side->name, jm_percent_text(half_width_pct).text, jm_percent_text(until_pct).text);
        }
    }
    return wanted;
}

/* A setting is passed on as it came, so that a whole number stays one. */
static json_t *setting(const json_t *request, const char *key) {
    json_t *value = json_object_get(request, key);
    return json_is_number(value) ? value : json_null();
}

json_t *jm_comparison_json(const struct jm_comparison *comparison) {
    jm_warnings warnings = {0};
    bool stored = jm_warn_of_comparison(&warnings, comparison);
    const bool is_done = !wants_more(comparison, &warnings, &stored);
    json_t *commands = json_array();
    for (size_t i = 0; i < comparison->side_count; i++) {
        stored &= json_array_append_new(commands, side_json(comparison, &comparison->sides[i])) == 0;
    }
    json_t *block = json_pack("{sO sO ss sb sb sO}",                                    //
                              "limit_pct", setting(comparison->request, "limit_pct"),   //
                              "locked_mhz", setting(comparison->request, "locked_mhz"), //
                              "baseline", comparison->baseline->name,                   //
                              "per_unit", comparison->is_per_unit,                      //
                              "done", is_done,                                          //
                              "commands", stored ? commands : NULL);
    block = jm_with_warnings(block, &warnings);
    json_decref(commands);
    jm_array_free(&warnings);
    return block;
}

jm_status jm_compare(json_t *request, json_t **block) {
    struct jm_comparison comparison;
    jm_status status = jm_comparison_read(request, &comparison);
    *block = status == JM_OK ? jm_comparison_json(&comparison) : NULL;
    if (status == JM_OK && *block == NULL) {
        status = jm_fail_memory();
    }
    free(comparison.sides);
    return status;
}

jm_status jm_compare_json(const char *request, char **json) {
    if (request == NULL) {
        return jm_fail(JM_INVALID, "request must not be NULL");
    }
    json_error_t error;
    json_t *parsed = json_loads(request, 0, &error);
    if (parsed == NULL) {
        return jm_fail(JM_INVALID, "the request is not JSON: %s", jm_make_printable(error.text));
    }
    json_t *block = NULL;
    const jm_status status = jm_compare(parsed, &block);
    json_decref(parsed);
    return status == JM_OK ? jm_json_hand_over(block, json) : status;
}
