#include "cli/profile.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/compare_words.h"
#include "cli/console.h"
#include "report/fields.h"
#include "session/json.h"

static bool set(json_t *request, const char *key, json_t *value) {
    return json_object_set_new(request, key, value) == 0 || cli_refuse("out of memory");
}

static bool add_duration(json_t *list, const char *flag, bool may_be_zero, char *text) {
    int64_t ns = 0;
    if (!jm_parse_duration(jm_trim(text), &ns) || (ns == 0 && !may_be_zero)) {
        return cli_refuse("--%s: '%s' is not a time%s; give a list such as 1,2,5 or 500ms,2s", flag, text,
                          may_be_zero ? "" : " above 0");
    }
    return json_array_append_new(list, json_real(jm_seconds(ns))) == 0 || cli_refuse("out of memory");
}

static bool read_durations(json_t *request, const char *key, const struct cli_args *args, const char *flag,
                           bool may_be_zero) {
    if (!cli_has(args, flag)) {
        return true;
    }
    size_t count = 0;
    char **items = compare_split_list(cli_value(args, flag), &count);
    bool ok = items != NULL && set(request, key, json_array());
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_duration(json_object_get(request, key), flag, may_be_zero, items[i]);
    }
    free(items);
    return ok;
}

static bool read_share(json_t *request, const char *key, const struct cli_args *args, const char *flag) {
    double pct = 1;
    return cli_percentage(args, flag, false, &pct) &&
           (pct < 100 || cli_refuse("--%s: '%s' is not below 100%%", flag, cli_value(args, flag))) &&
           set(request, key, json_real(pct / 100));
}

/* No number of joules suits every command, so here the threshold is relative unless one is given. */
static bool read_threshold(json_t *request, const struct cli_args *args) {
    double joules = NAN;
    if (!cli_has(args, "threshold-j")) {
        return read_share(request, "relative_threshold", args, "threshold");
    }
    if (cli_has(args, "threshold")) {
        return cli_refuse("--threshold and --threshold-j contradict each other; give one");
    }
    return cli_positive_number(args, "threshold-j", &joules) &&
           set(request, "trial_stddev_threshold", json_real(joules));
}

static bool read_count(json_t *request, const char *key, const struct cli_args *args, const char *flag,
                       uint64_t least) {
    size_t count = 0;
    return !cli_has(args, flag) ||
           (cli_count(args, flag, least, &count) && set(request, key, json_integer((json_int_t)count)));
}

/* A sweep over one value would only repeat the other sweep's last entry. */
static const char *method_for(const struct profile *profile) {
    if (profile->is_adaptive) {
        return "adaptive";
    }
    if (json_array_size(json_object_get(profile->request, "cooldown_durations")) == 1) {
        return "measurement_duration";
    }
    const size_t windows = json_array_size(json_object_get(profile->request, "measurement_durations"));
    return windows == 1 ? "cooldown_duration" : "both";
}

static bool read_plan(struct profile *profile, const struct cli_args *args) {
    json_t *request = profile->request =
        json_pack("{sf si s[]}", "iteration_duration", 1.0, "num_warmup_iterations", 1, "trials");
    return read_durations(request, "measurement_durations", args, "durations", false) &&
           read_durations(request, "cooldown_durations", args, "cooldowns", true) &&
           read_count(request, "num_trials", args, "trials", profile->is_adaptive ? 3 : 1) &&
           read_count(request, "num_warmup_trials", args, "warmup-trials", 0) &&
           read_count(request, "num_warmup_iterations", args, "warmup", 0) && read_threshold(request, args) &&
           read_share(request, "bias_threshold", args, "bias-threshold") &&
           set(request, "method", json_string(method_for(profile))) && profile_ask(profile);
}

static int prepare(struct profile *profile, const struct cli_args *args) {
    struct cli_measurement *measurement = &profile->runner.measurement;
    if (args->operand_count == 0) {
        cli_say("profile needs COMMAND, as in: %s", args->command->examples[0]);
        return CLI_EXIT_USAGE;
    }
    if (!read_plan(profile, args) || !cli_measure_options(measurement, args) ||
        !cli_outputs_prepare(&measurement->outputs, args)) {
        return CLI_EXIT_USAGE;
    }
    profile->runner.stdout_is_data =
        measurement->outputs.json || cli_outfile_is_stdout(&measurement->outputs.out);
    if (cli_program_find(&measurement->program, args->operands) != 0) {
        return CLI_EXIT_FAILURE;
    }
    jm_copy_text(measurement->name, sizeof measurement->name, cli_program_name(&measurement->program));
    jm_repair_utf8(measurement->name);
    return 0;
}

static int carry_out(struct profile *profile, const struct cli_args *args) {
    if (!cli_runner_open(&profile->runner, args)) {
        return CLI_EXIT_FAILURE;
    }
    if (profile->is_adaptive && !report_text_is(profile->runner.measurement.status, "source", "measured")) {
        cli_say(
            "--adaptive: an estimate does not change with temperature, so there is nothing to search for");
        return CLI_EXIT_FAILURE;
    }
    const bool is_complete = profile_run_all(profile);
    return profile_report(profile, is_complete) && is_complete ? 0 : CLI_EXIT_FAILURE;
}

static int run(const struct cli_args *args) {
    struct profile profile = {.runner = {.is_quiet = !cli_has(args, "show-output")},
                              .is_adaptive = cli_has(args, "adaptive"),
                              .warnings = json_object()};
    int status = prepare(&profile, args);
    status = status == 0 ? carry_out(&profile, args) : status;
    json_decref(profile.request);
    json_decref(profile.reply);
    json_decref(profile.warnings);
    jm_array_free(&profile.windows);
    cli_runner_exit(&profile.runner, status);
}

static const struct cli_flag trial_flags[] = {
    {"durations", "LIST", "Lengths of the measured window to try, in seconds (default: 1 to 10)", NULL},
    {"cooldowns", "LIST", "Rests before a trial to try, in seconds (default: 1 to 10)", NULL},
    {"adaptive", NULL, "Search for the shortest stable setting instead of trying every one", NULL},
    {"trials", "N", "Trials of each setting; with --adaptive, the most to judge it by (default: 10)", NULL},
    {"warmup", "N", "Unmeasured runs between a cooldown and its window (default: 1)", NULL},
    {"warmup-trials", "N", "Discarded windows at the start, to warm the machine (default: 2)", NULL},
    {"show-output", NULL, "Let the command's output through (default: only if it fails)", NULL},
    {0},
};

static const struct cli_flag threshold_flags[] = {
    {"threshold", "PCT", "The most that energy per run may vary, as a standard deviation (default: 1%)",
     NULL},
    {"threshold-j", "J", "The same in joules", NULL},
    {"bias-threshold", "PCT", "The most that it may differ from the longest setting's (default: 1%)", NULL},
    {0},
};

const struct cli_command cli_profile = {
    .name = "profile",
    .summary = "Find how long to measure and to cool for a stable figure",
    .description =
        "A trial rests, warms up, and then runs COMMAND over and over for about the window's length. One "
        "sweep varies the window and another the cooldown, each with the other at its longest, and both "
        "report energy per run with its spread, its bias and the temperatures before and after. With the "
        "defaults that takes 52 minutes or more, and --adaptive a few. The command gets an empty stdin, and "
        "a run that fails stops the profile.",
    .operand_names = "COMMAND...",
    .operands = CLI_OPTIONAL_COMMAND_OPERANDS,
    .groups = (const struct cli_group[]){{"Trials", trial_flags},
                                         {"What counts as stable", threshold_flags},
                                         {"What to measure", cli_device_flags},
                                         {"", cli_sampling_flags},
                                         {"Output", cli_output_flags},
                                         {0}},
    .examples =
        (const char *const[]){"joulemark profile --adaptive -- ./kernel",
                              "joulemark profile --durations 1,2,5 --cooldowns 0,2,5 --trials 5 -- ./kernel",
                              NULL},
    .main = run,
};
