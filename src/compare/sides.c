/* From each command's runs to its figures, and its changes against the baseline. */
#include "compare/comparison.h"

#include "base/text.h"
#include "session/json.h"

#define HEALTH_PERIOD_S 0.5
#define IDLE_CLOCK_PCT 30.0

/* A card's state is read twice a second, so a shorter run may hold a reading of the idle card beside it. */
static bool missed_the_work(const json_t *run) {
    return jm_field(run, "duration_s") < HEALTH_PERIOD_S &&
           jm_field(json_object_get(run, "gpu"), "clock_pct") < IDLE_CLOCK_PCT;
}

static double per_unit(const json_t *run, const char *key) {
    const double units = jm_field(run, "units");
    return units > 0 ? jm_field(run, key) / units : NAN;
}

/* NAN where the run lacks the figure. */
static double metric_of(const json_t *run, enum jm_metric metric) {
    const double energy_j = jm_field(run, "energy_j");
    const double duration_s = jm_field(run, "duration_s");
    const json_t *gpu = json_object_get(run, "gpu");
    const json_t *at_work = missed_the_work(run) ? NULL : gpu;
    const double metrics[JM_METRIC_COUNT] = {
        [JM_RUN_ENERGY] = energy_j,
        [JM_RUN_DURATION] = duration_s,
        [JM_RUN_POWER] = energy_j / duration_s,
        [JM_RUN_EDP] = energy_j * duration_s,
        [JM_RUN_ABOVE_IDLE] = jm_field(run, "above_idle_j"),
        [JM_RUN_CPU_TIME] = jm_field(run, "cpu_time_s"),
        [JM_RUN_UNIT_ENERGY] = per_unit(run, "energy_j"),
        [JM_RUN_UNIT_DURATION] = per_unit(run, "duration_s"),
        [JM_RUN_UNIT_EDP] = per_unit(run, "energy_j") * per_unit(run, "duration_s"),
        [JM_RUN_UNIT_ABOVE_IDLE] = per_unit(run, "above_idle_j"),
        [JM_RUN_UNITS] = jm_field(run, "units"),
        [JM_RUN_ERROR_PCT] = 100 * jm_field(run, "energy_err_j") / energy_j,
        [JM_RUN_CLOCK_MHZ] = jm_field(at_work, "clock_mhz"),
        [JM_RUN_CLOCK_PCT] = jm_field(at_work, "clock_pct"),
        [JM_RUN_THROTTLED_PCT] = jm_field(at_work, "throttled_pct"),
        [JM_RUN_TEMP_START] = jm_field(gpu, "temp_start_c"),
        [JM_RUN_TEMP_MAX] = jm_field(gpu, "temp_max_c"),
        [JM_RUN_POWER_LIMIT] = jm_field(gpu, "power_limit_w"),
    };
    return metrics[metric];
}

/* values has room for every run. */
static struct jm_values sample_of(const struct jm_side *side, enum jm_metric metric, double *values) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(side->runs); i++) {
        values[count] = metric_of(json_array_get(side->runs, i), metric);
        count += isfinite(values[count]) ? 1 : 0;
    }
    return (struct jm_values){values, count};
}

static bool lost_energy(const json_t *run) {
    const json_t *codes = json_object_get(run, "warning_codes");
    for (size_t i = 0; json_is_true(json_object_get(run, "partial")) && i < json_array_size(codes); i++) {
        const char *code = json_string_value(json_array_get(codes, i));
        if (code != NULL && (jm_starts_with(code, "counter_") || strcmp(code, "meter_lost") == 0 ||
                             strcmp(code, "suspended") == 0)) {
            return true;
        }
    }
    return isnan(jm_field(run, "energy_j"));
}

static size_t measured_devices(const json_t *run) {
    size_t count = 0;
    const char *name = NULL;
    const json_t *joules = NULL;
    json_object_foreach(json_object_get(run, "devices"), name, joules) {
        count += json_is_number(joules);
    }
    return count;
}

static void examine_run(struct jm_side *side, const json_t *run, const json_t *model) {
    const char *source = json_string_value(json_object_get(run, "source"));
    const json_t *partial = json_object_get(run, "partial");
    side->is_estimated |= source != NULL && strcmp(source, "measured") != 0;
    side->is_partial |= json_is_true(partial);
    side->has_gaps |= lost_energy(run) || measured_devices(run) != measured_devices(model) ||
                      json_is_true(partial) != json_is_true(json_object_get(model, "partial"));
    side->has_complaints |=
        json_is_false(json_object_get(run, "final")) || json_array_size(json_object_get(run, "warnings")) > 0;
}

static jm_status read_side(struct jm_comparison *comparison, const json_t *command, struct jm_side *side) {
    side->name = json_string_value(json_object_get(command, "name"));
    side->runs = json_object_get(command, "runs");
    if (side->name == NULL || !json_is_array(side->runs)) {
        return jm_fail(JM_INVALID, "each of the commands needs a name and a list of runs");
    }
    const double idle_w = jm_field(comparison->request, "idle_w");
    for (size_t i = 0; i < json_array_size(side->runs); i++) {
        json_t *run = json_array_get(side->runs, i);
        if (!(jm_field(run, "duration_s") >= 0)) {
            return jm_refuse_value(side->name, "has a run that is no result: it needs a duration_s");
        }
        const double above_idle_j = jm_field(run, "energy_j") - idle_w * jm_field(run, "duration_s");
        if (!isnan(idle_w) && json_object_set_new(run, "above_idle_j", jm_json_number(above_idle_j)) != 0) {
            return jm_fail_memory();
        }
        comparison->is_per_unit &= jm_field(run, "units") > 0;
    }
    return JM_OK;
}

static jm_status find_baseline(struct jm_comparison *comparison, const json_t *commands) {
    const json_t *wanted = json_object_get(comparison->request, "baseline");
    const char *name = json_string_value(wanted);
    if (name == NULL && wanted != NULL && !json_is_null(wanted)) {
        return jm_fail(JM_INVALID, "the baseline must be the name of a command");
    }
    for (size_t i = 0; i < comparison->side_count; i++) {
        if (name == NULL || json_equal(json_object_get(json_array_get(commands, i), "name"), wanted)) {
            comparison->baseline = &comparison->sides[i];
            return JM_OK;
        }
    }
    return jm_refuse_value(name, "cannot be the baseline: no command has that name");
}

/* values has room for the runs of both sides. */
static bool work_out(const struct jm_comparison *comparison, struct jm_side *side, double *values) {
    const struct jm_side *baseline = comparison->baseline;
    for (enum jm_metric metric = 0; metric < JM_METRIC_COUNT; metric++) {
        side->of[metric] = jm_spread_of(values, sample_of(side, metric, values).count);
    }
    const json_t *model =
        json_array_get(json_array_size(baseline->runs) > 0 ? baseline->runs : side->runs, 0);
    for (size_t i = 0; i < json_array_size(side->runs); i++) {
        examine_run(side, json_array_get(side->runs, i), model);
    }
    const struct {
        struct jm_difference *change;
        enum jm_metric whole, per_unit;
    } changes[] = {{&side->energy, JM_RUN_ENERGY, JM_RUN_UNIT_ENERGY},
                   {&side->time, JM_RUN_DURATION, JM_RUN_UNIT_DURATION},
                   {&side->above_idle, JM_RUN_ABOVE_IDLE, JM_RUN_UNIT_ABOVE_IDLE}};
    const double until_pct = jm_field(comparison->request, "until_pct");
    bool done = true;
    for (size_t i = 0; side != baseline && i < JM_COUNT_OF(changes); i++) {
        const enum jm_metric metric = comparison->is_per_unit ? changes[i].per_unit : changes[i].whole;
        const struct jm_values from = sample_of(baseline, metric, values);
        const struct jm_values to = sample_of(side, metric, values + from.count);
        done &= jm_difference_of(from, to, changes[i].change);
        if (changes[i].change == &side->energy && until_pct > 0) {
            done &= jm_may_stop(from, to, until_pct, &side->may_stop);
        }
    }
    return done;
}

jm_status jm_comparison_read(json_t *request, struct jm_comparison *comparison) {
    const json_t *commands = json_object_get(request, "commands");
    const size_t count = json_array_size(commands);
    *comparison = (struct jm_comparison){.request = request, .side_count = count, .is_per_unit = true};
    if (count == 0) {
        return jm_fail(JM_INVALID, "the request needs a list of commands, each with a name and runs");
    }
    comparison->sides = calloc(count, sizeof *comparison->sides);
    jm_status status = comparison->sides != NULL ? JM_OK : jm_fail_memory();
    size_t run_count = 0;
    for (size_t i = 0; status == JM_OK && i < count; i++) {
        status = read_side(comparison, json_array_get(commands, i), &comparison->sides[i]);
        run_count += json_array_size(comparison->sides[i].runs);
    }
    status = status == JM_OK ? find_baseline(comparison, commands) : status;
    if (status != JM_OK) {
        return status;
    }
    double *values = calloc(run_count + 1, sizeof *values);
    bool done = values != NULL;
    for (size_t i = 0; done && i < count; i++) {
        done = work_out(comparison, &comparison->sides[i], values);
    }
    free(values);
    return done ? JM_OK : jm_fail_memory();
}
