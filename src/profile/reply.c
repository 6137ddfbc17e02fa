/* jm_profile_json(): a plan and the trials so far go in, the next trial and the reports come out. */
#include "base/error.h"
#include "profile/request.h"
#include "session/json.h"
#include "session/warnings.h"

static const double LATE_START_S = 0.25;

static const char *const verdicts[] = {
    [JM_TRIALS_UNMEASURED] = "unmeasured", [JM_TRIALS_TOO_FEW] = "too_few",
    [JM_TRIALS_SCATTERED] = "scattered",   [JM_TRIALS_BIASED] = "biased",
    [JM_TRIALS_DRIFTING] = "drifting",     [JM_TRIALS_UNCHECKED] = "unchecked",
    [JM_TRIALS_STABLE] = "stable"};

/* A null in place of the list fails whatever is built from it. */
static json_t *appended(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) != 0) {
        json_decref(list);
        return NULL;
    }
    return list;
}

static json_t *entry_json(const struct jm_entry *entry) {
    return json_pack("{sf sf sI sI so so so so so so so so so so sb ss}",            //
                     "measurement_duration", entry->setting.window_s,                //
                     "cooldown_duration", entry->setting.cooldown_s,                 //
                     "first_trial", (json_int_t)entry->first_trial,                  //
                     "trial_count", (json_int_t)entry->trial_count,                  //
                     "energy_mean", jm_json_number(entry->mean_j),                   //
                     "energy_std", jm_json_number(entry->std_j),                     //
                     "avg_temperature_before", jm_json_number(entry->mean.before_c), //
                     "avg_temperature_after", jm_json_number(entry->mean.after_c),   //
                     "avg_total_time", jm_json_number(entry->mean.time_s),           //
                     "avg_total_energy", jm_json_number(entry->mean.energy_j),       //
                     "relative_std", jm_json_number(entry->std_j / entry->mean_j),   //
                     "bias", jm_json_number(entry->bias),                            //
                     "bias_err", jm_json_number(entry->bias_err),                    //
                     "drift", jm_json_number(entry->drift),                          //
                     "is_valid", entry->is_valid, "verdict", verdicts[entry->verdict]);
}

static json_t *index_json(ptrdiff_t index) {
    return index >= 0 ? json_integer(index) : json_null();
}

static json_t *reports_json(const struct jm_course *course) {
    json_t *reports = json_array();
    for (const struct jm_profile_report *report = course->reports;
         report < course->reports + course->report_count; report++) {
        json_t *entries = json_array();
        for (size_t i = 0; i < report->entries.count; i++) {
            entries = appended(entries, entry_json(&report->entries.at[i]));
        }
        reports = appended(reports, json_pack("{ss so so so}", "method", jm_profile_methods[report->method],
                                              "entries", entries, "reference", index_json(report->reference),
                                              "best", index_json(report->best)));
    }
    return reports;
}

static bool rested_too_long(const struct jm_profile_report *report) {
    for (size_t i = 0; i < report->entries.count; i++) {
        const struct jm_entry *entry = &report->entries.at[i];
        if (entry->mean.cooled_s > entry->setting.cooldown_s + LATE_START_S) {
            return true;
        }
    }
    return false;
}

static json_t *order_json(const struct jm_order *order) {
    return json_pack("{sf sf sI sI sb}",                                        //
                     "measurement_duration", order->setting.window_s,           //
                     "cooldown_duration", order->setting.cooldown_s,            //
                     "warmup_iterations", (json_int_t)order->warmup_iterations, //
                     "iterations", (json_int_t)order->iterations,               //
                     "is_discarded", order->is_discarded);
}

static json_t *reply_json(const struct jm_course *course) {
    jm_warnings warnings = {0};
    if ((rested_too_long(&course->reports[0]) || rested_too_long(&course->reports[1])) &&
        !jm_warn(
            &warnings, "long_cooldowns",
            "Some cooldowns lasted longer than asked, as the meters were slow to answer or the machine was "
            "busy; each trial's cooldown_time has the real length.")) {
        return NULL;
    }
    json_t *reply =
        json_pack("{so so so}", "next", course->is_halted ? order_json(&course->next) : json_null(),
                  "time_left_s", jm_json_number(course->left_s), "reports", reports_json(course));
    reply = jm_with_warnings(reply, &warnings);
    jm_array_free(&warnings);
    return reply;
}

static jm_status answer(const struct jm_plan *plan, const jm_trials *trials, char **reply) {
    struct jm_course course;
    jm_status status = jm_course_retrace(&course, plan, trials->at, trials->count) ? JM_OK : jm_fail_memory();
    if (status == JM_OK && course.trials_used < trials->count) {
        status = jm_fail(JM_INVALID, "the plan ends after %zu trials, but there are %zu", course.trials_used,
                         trials->count);
    }
    status = status == JM_OK ? jm_json_hand_over(reply_json(&course), reply) : status;
    jm_course_free(&course);
    return status;
}

jm_status jm_profile_json(const char *request, char **reply) {
    json_t *fields = request != NULL ? json_loads(request, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
    struct jm_plan plan;
    jm_trials trials = {0};
    jm_status status = json_is_object(fields) ? jm_read_plan(fields, &plan)
                                              : jm_fail(JM_INVALID, "the request must be a JSON object");
    status = status == JM_OK ? jm_read_trials(json_object_get(fields, "trials"), &trials) : status;
    status = status == JM_OK ? answer(&plan, &trials, reply) : status;
    jm_array_free(&trials);
    json_decref(fields);
    return status;
}
