#include "profile/request.h"

#include <math.h>

#include "base/error.h"

enum { LONGEST_S = 86400, MOST_TRIALS = 1000, MOST_ITERATIONS = 1000000000, DEFAULT_LONGEST_S = 10 };

const char *const jm_profile_methods[] = {[JM_SWEEP_WINDOWS] = "measurement_duration",
                                          [JM_SWEEP_COOLDOWNS] = "cooldown_duration",
                                          [JM_SWEEP_BOTH] = "both",
                                          [JM_SEARCH] = "adaptive"};

static bool is_absent(const json_t *value) {
    return value == NULL || json_is_null(value);
}

static double number_or_nan(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* For `return refuse(...)` in the readers below, which give a bool. */
#define refuse(...) (jm_set_error(__VA_ARGS__), false)

static bool read_method(const json_t *request, enum jm_profile_method *method) {
    const json_t *value = json_object_get(request, "method");
    for (size_t i = 0; i < JM_COUNT_OF(jm_profile_methods); i++) {
        if (json_is_string(value) && strcmp(json_string_value(value), jm_profile_methods[i]) == 0) {
            *method = (enum jm_profile_method)i;
            return true;
        }
    }
    return is_absent(value) ||
           refuse("method must be measurement_duration, cooldown_duration, both or adaptive");
}

static void insert_once(struct jm_durations *durations, double seconds) {
    size_t place = 0;
    while (place < durations->count && durations->at[place] < seconds) {
        place++;
    }
    if (place == durations->count || durations->at[place] != seconds) {
        memmove(durations->at + place + 1, durations->at + place,
                (durations->count++ - place) * sizeof seconds);
        durations->at[place] = seconds;
    }
}

static bool read_durations(const json_t *list, const char *noun, bool may_be_zero,
                           struct jm_durations *durations) {
    if (is_absent(list)) {
        for (int seconds = 1; seconds <= DEFAULT_LONGEST_S; seconds++) {
            insert_once(durations, seconds);
        }
        return true;
    }
    if (json_array_size(list) == 0 || json_array_size(list) > JM_MOST_DURATIONS) {
        return refuse("give a list of 1 to %d values for the %s", JM_MOST_DURATIONS, noun);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        const double seconds = number_or_nan(json_array_get(list, i));
        if (!(seconds <= LONGEST_S && (may_be_zero ? seconds >= 0 : seconds > 0))) {
            return refuse("a %s must be %s seconds, and at most a day", noun,
                          may_be_zero ? "0 or more" : "more than 0");
        }
        insert_once(durations, seconds);
    }
    return true;
}

/* These two leave the default alone if the key is absent. */
static bool read_count(const json_t *request, const char *key, int least, int most, double *count) {
    const json_t *value = json_object_get(request, key);
    *count = is_absent(value) ? *count : number_or_nan(value);
    return (*count >= least && *count <= most && *count == floor(*count)) ||
           refuse("%s must be a whole number from %d to %d", key, least, most);
}

static bool read_threshold(const json_t *request, const char *key, bool is_share, double *threshold) {
    const json_t *value = json_object_get(request, key);
    if (is_absent(value)) {
        return true;
    }
    *threshold = number_or_nan(value);
    if (is_share) {
        return (*threshold > 0 && *threshold < 1) ||
               refuse("%s must be a share between 0 and 1, such as 0.01 for 1%%", key);
    }
    return *threshold >= 0 || refuse("%s must be 0 or more joules", key);
}

static bool read_counts(const json_t *request, struct jm_plan *plan) {
    double trials = 10;
    double warmup_trials = 2;
    if (!read_count(request, "num_trials", plan->method == JM_SEARCH ? 3 : 1, MOST_TRIALS, &trials) ||
        !read_count(request, "num_warmup_trials", 0, MOST_TRIALS, &warmup_trials)) {
        return false;
    }
    plan->trials = (size_t)trials;
    plan->warmup_trials = (size_t)warmup_trials;
    return read_count(request, "num_warmup_iterations", 0, MOST_ITERATIONS, &plan->warmup_iterations);
}

jm_status jm_read_plan(const json_t *request, struct jm_plan *plan) {
    *plan = (struct jm_plan){.method = JM_SWEEP_BOTH,
                             .warmup_iterations = 10,
                             .iteration_s = number_or_nan(json_object_get(request, "iteration_duration")),
                             .thresholds = {.std_j = 0.01, .relative_std = NAN, .bias = 0.01}};
    if (!(plan->iteration_s >= 1e-10 && plan->iteration_s <= LONGEST_S)) {
        return jm_fail(JM_INVALID, "iteration_duration must be more than 0 seconds, and at most a day");
    }
    const bool is_sound =
        read_method(request, &plan->method) && read_counts(request, plan) &&
        read_durations(json_object_get(request, "measurement_durations"), "measurement duration", false,
                       &plan->windows_s) &&
        read_durations(json_object_get(request, "cooldown_durations"), "cooldown duration", true,
                       &plan->cooldowns_s) &&
        read_threshold(request, "trial_stddev_threshold", false, &plan->thresholds.std_j) &&
        read_threshold(request, "relative_threshold", true, &plan->thresholds.relative_std) &&
        read_threshold(request, "bias_threshold", true, &plan->thresholds.bias);
    return is_sound ? JM_OK : JM_INVALID;
}

jm_status jm_read_trials(const json_t *list, jm_trials *trials) {
    if (!is_absent(list) && !json_is_array(list)) {
        return jm_fail(JM_INVALID, "trials must be a list");
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *fields = json_array_get(list, i);
        const struct jm_trial trial = {number_or_nan(json_object_get(fields, "total_energy")),
                                       number_or_nan(json_object_get(fields, "total_time")),
                                       number_or_nan(json_object_get(fields, "iterations")),
                                       number_or_nan(json_object_get(fields, "temperature_before")),
                                       number_or_nan(json_object_get(fields, "temperature_after")),
                                       !json_is_false(json_object_get(fields, "is_measured")),
                                       number_or_nan(json_object_get(fields, "cooldown_time"))};
        if (!(trial.iterations >= 1 && trial.time_s >= 0)) {
            return jm_fail(JM_INVALID, "trial %zu needs iterations and a total_time", i + 1);
        }
        if (!jm_array_push(trials, trial)) {
            return jm_fail_memory();
        }
    }
    return JM_OK;
}
