/* Runs the trials that the library's plan asks for. */
#include "cli/profile.h"

#include "base/units.h"
#include "cli/console.h"
#include "platform/clock.h"
#include "report/fields.h"
#include "session/json.h"

static const int64_t CALIBRATION_NS = JM_S;
enum { MOST_CALIBRATION_RUNS = 100 };

bool profile_ask(struct profile *profile) {
    char *request = cli_json_text(profile->request, false);
    char *text = NULL;
    const bool is_answered = request != NULL && cli_check(jm_profile_json(request, &text));
    json_decref(profile->reply);
    profile->reply = is_answered ? json_loads(text, 0, NULL) : NULL;
    free(request);
    jm_text_free(text);
    return is_answered && (profile->reply != NULL || cli_refuse("out of memory"));
}

bool profile_keep_warnings(struct profile *profile, const json_t *source) {
    const json_t *texts = json_object_get(source, "warnings"),
                 *codes = json_object_get(source, "warning_codes");
    int failed = 0;
    for (size_t i = 0; i < json_array_size(texts); i++) {
        failed |= json_object_set(profile->warnings, report_text_of(json_array_get(texts, i)),
                                  json_array_get(codes, i));
    }
    return !failed || cli_refuse("out of memory");
}

static bool run_once(struct profile *profile) {
    const struct cli_measurement *measurement = &profile->runner.measurement;
    return cli_runner_execute(&profile->runner, &measurement->program, measurement->name);
}

static bool run_as_phase(struct profile *profile, const char *name, double runs, jm_phase *phase) {
    jm_session *session = profile->runner.measurement.session;
    bool goes_on = cli_check(jm_phase_begin(session, name, phase));
    for (int64_t run = 0; goes_on && run < (int64_t)runs; run++) {
        goes_on = run_once(profile);
    }
    return goes_on && cli_check(jm_phase_end(session, *phase, runs));
}

static bool calibrate(struct profile *profile) {
    cli_progress_start(&profile->runner.progress, 1);
    cli_progress_label(&profile->runner.progress, "Timing %s", profile->runner.measurement.name);
    bool goes_on = run_once(profile); /* It fills the caches. */
    const int64_t from_ns = jm_now_ns();
    int runs = 0;
    for (; goes_on && runs < MOST_CALIBRATION_RUNS && (runs == 0 || jm_now_ns() - from_ns < CALIBRATION_NS);
         runs++) {
        goes_on = run_once(profile);
    }
    json_real_set(json_object_get(profile->request, "iteration_duration"),
                  jm_seconds(jm_now_ns() - from_ns) / fmax(runs, 1));
    cli_progress_clear(&profile->runner.progress);
    return goes_on && profile_ask(profile);
}

static bool run_trial(struct profile *profile, const json_t *order) {
    struct cli_runner *runner = &profile->runner;
    const double cooldown_s = report_number(order, "cooldown_duration"),
                 runs = report_number(order, "iterations");
    cli_progress_label(&runner->progress, "%s %zu: %g s after %g s of cooldown",
                       report_is_true(order, "is_discarded") ? "Warm-up trial" : "Trial",
                       profile->windows.count + 1, report_number(order, "measurement_duration"), cooldown_s);
    if (!cli_runner_pause(runner, cooldown_s - jm_seconds(jm_now_ns() - runner->worked_ns))) {
        return false;
    }
    const double cooled_s = jm_seconds(jm_now_ns() - runner->worked_ns);
    jm_phase phase = 0;
    if (!run_as_phase(profile, "warm-up", report_number(order, "warmup_iterations"), &phase) ||
        !run_as_phase(profile, "window", runs, &phase)) {
        return false;
    }
    json_t *trial =
        json_pack("{sI sf sf}", "iterations", (json_int_t)runs, "total_time", 0.0, "cooldown_time", cooled_s);
    return (json_array_append_new(json_object_get(profile->request, "trials"), trial) == 0 &&
            jm_array_push(&profile->windows, phase)) ||
           cli_refuse("out of memory");
}

/* A device that was unreadable from the start is in no trial, and so spoils none. */
static bool is_whole(const json_t *result, const json_t *status) {
    const json_t *meters = json_object_get(result, "meters"), *known = json_object_get(status, "meters");
    size_t expected = 0;
    size_t whole = 0;
    for (size_t i = 0; i < json_array_size(known); i++) {
        const json_t *meter = json_array_get(known, i);
        expected += report_is_true(meter, "counted") && json_is_string(json_object_get(meter, "method"));
    }
    for (size_t i = 0; i < json_array_size(meters); i++) {
        whole += !report_is_true(json_array_get(meters, i), "partial");
    }
    return whole >= expected && whole == json_array_size(meters);
}

/* Over the cards that have the reading. */
static json_t *mean_temperature(const json_t *result, const char *key) {
    const json_t *meters = json_object_get(result, "meters");
    double sum_c = 0;
    double count = 0;
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const double degrees = report_number(json_object_get(json_array_get(meters, i), "gpu"), key);
        sum_c += isnan(degrees) ? 0 : degrees;
        count += !isnan(degrees);
    }
    return jm_json_number(count > 0 ? sum_c / count : NAN);
}

static json_t *figures_of(const json_t *result, const json_t *status) {
    const bool has_energy = is_whole(result, status);
    const double energy_j = has_energy ? report_number(result, "energy_j") : NAN;
    const double time_s = report_number(result, "duration_s"), runs = report_number(result, "units");
    return json_pack("{so so so so so so so so sb}",                     //
                     "energy_per_iter", jm_json_number(energy_j / runs), //
                     "time_per_iter", jm_json_number(time_s / runs),     //
                     "total_energy", jm_json_number(energy_j),           //
                     "total_energy_err",
                     jm_json_number(has_energy ? report_number(result, "energy_err_j") : NAN), //
                     "total_time", jm_json_number(time_s),                                     //
                     "started_at", jm_json_number(report_number(result, "started_at")),        //
                     "temperature_before", mean_temperature(result, "temp_start_c"),           //
                     "temperature_after", mean_temperature(result, "temp_end_c"),              //
                     "is_measured", has_energy && report_text_is(result, "source", "measured"));
}

static bool read_windows(struct profile *profile) {
    const struct cli_measurement *measurement = &profile->runner.measurement;
    bool ok = cli_check(jm_session_settle(measurement->session));
    for (; ok && profile->read_count < profile->windows.count; profile->read_count++) {
        json_t *trial = json_array_get(json_object_get(profile->request, "trials"), profile->read_count);
        json_t *result = cli_result(measurement->session, profile->windows.at[profile->read_count]);
        ok = result != NULL && profile_keep_warnings(profile, result) &&
             (json_object_update_new(trial, figures_of(result, measurement->status)) == 0 ||
              cli_refuse("out of memory"));
        json_decref(result);
    }
    return ok;
}

/* Trials differ in length, so the bar gets as many steps as would fill the time left at the pace so far. */
static void move_bar(struct profile *profile) {
    struct cli_progress *progress = &profile->runner.progress;
    cli_progress_step(progress);
    const double step_s = jm_seconds(progress->latest_ns - progress->first_ns) / (double)progress->done;
    progress->total = progress->done + (size_t)ceil(report_number(profile->reply, "time_left_s") / step_s);
}

bool profile_run_all(struct profile *profile) {
    profile->started_ns = jm_now_ns();
    if (!calibrate(profile)) {
        return false;
    }
    profile_announce(profile);
    cli_progress_start(&profile->runner.progress, 1);
    bool goes_on = true;
    while (goes_on && json_is_object(json_object_get(profile->reply, "next"))) {
        /* Waiting for the meters can outlast a short cooldown, and only a search needs figures to go on. */
        goes_on = run_trial(profile, json_object_get(profile->reply, "next")) &&
                  (!profile->is_adaptive || read_windows(profile)) && profile_ask(profile);
        if (goes_on && !profile->is_adaptive) {
            move_bar(profile);
        }
    }
    cli_progress_clear(&profile->runner.progress);
    return read_windows(profile) && profile_ask(profile) && goes_on;
}
