#include "cli/calibrate.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/child.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/witness.h"
#include "platform/clock.h"
#include "report/fields.h"

static const struct cli_flag wall_flags[] = {
    {"wall-wh", "[WH]",
     "The energy that the wall meter counted. With no value, ask for its running total at the start and at "
     "the end",
     NULL},
    {"wall-csv", "FILE", "The wall meter's log", NULL},
    {"check", NULL, "Only read the log, and show its rows, span and energy", NULL},
    {0},
};

static const struct cli_flag stretch_flags[] = {
    {"duration", "S", "Measure the machine for this long: seconds, or as in 10m. Ctrl-C ends it early", NULL},
    {"recording", "FILE", "Use an earlier joulemark run --record", NULL},
    {"from", "S", "Start this long after the recorded run's start", NULL},
    {"to", "S", "End this long after the recorded run's start", NULL},
    {0},
};

static const struct cli_flag live_flags[] = {
    {"interval", "S", "Time between readings: seconds, or as in 100ms or 60s (default: 0.1)", "interval"},
    {"record", "FILE", "Keep every reading, so that --recording can use them again", NULL},
    {0},
};

struct calibration {
    const struct cli_args *args;
    struct calibrate_log log;
    const char *recording;
    double duration_s, from_s, to_s; /* NAN where not given */
    bool asks;
    struct cli_outputs outputs;
    struct cli_outfile record;
    jm_options *options;

    jm_session *session;
    json_t *status, *result;
    struct wall_energy total_at_start, wall;
    bool command_failed;
};

static bool refuse_flags(const struct cli_args *args, const struct cli_flag *flags, const char *reason) {
    for (; flags->name != NULL; flags++) {
        if (cli_has(args, flags->name)) {
            return cli_refuse("--%s does nothing with %s; leave it out", flags->name, reason);
        }
    }
    return true;
}

static bool check_combination(const struct cli_args *args) {
    const bool has_log = cli_has(args, "wall-csv"), checks = cli_has(args, "check"),
               replays = cli_has(args, "recording");
    const int stretches = checks + replays + cli_has(args, "duration") + (args->operand_count > 0);
    if (has_log == cli_has(args, "wall-wh")) {
        return cli_refuse("calibrate needs %s of --wall-wh [WH] and --wall-csv FILE, as in: %s",
                          has_log ? "only one" : "one", args->command->examples[0]);
    }
    if (checks && !has_log) {
        return cli_refuse("--check reads a log, and needs --wall-csv FILE");
    }
    if (stretches > 1 || (stretches == 0 && (has_log || cli_value(args, "wall-wh") != NULL))) {
        return cli_refuse("calibrate needs %s of --duration S, --recording FILE, -- COMMAND%s",
                          stretches > 1 ? "only one" : "one", has_log ? " and --check" : "");
    }
    if (!replays && (cli_has(args, "from") || cli_has(args, "to"))) {
        return cli_refuse("--from and --to pick a part of a recording, and need --recording FILE");
    }
    const char *reason = checks ? "--check" : "--recording";
    return !(checks || replays) ||
           (refuse_flags(args, cli_device_flags, reason) && refuse_flags(args, live_flags, reason));
}

static bool read_flags(struct calibration *calibration) {
    const struct cli_args *args = calibration->args;
    const char *given_wh = cli_value(args, "wall-wh");
    if (!check_combination(args) || !calibrate_log_configure(&calibration->log, args) ||
        !cli_seconds(args, "duration", &calibration->duration_s) ||
        !cli_seconds(args, "from", &calibration->from_s) || !cli_seconds(args, "to", &calibration->to_s)) {
        return false;
    }
    if (calibration->duration_s == 0 || calibration->to_s <= fmax(calibration->from_s, 0)) {
        return cli_refuse("--%s leaves no time to measure; give a later one",
                          calibration->duration_s == 0 ? "duration" : "to");
    }
    if (given_wh != NULL && (!wall_typed_energy(given_wh, &calibration->wall) || calibration->wall.wh == 0)) {
        return cli_refuse("--wall-wh: %s",
                          calibration->wall.err_wh > 0 ? "the energy must be above 0" : jm_last_error());
    }
    calibration->asks = given_wh == NULL && cli_has(args, "wall-wh");
    calibration->recording = cli_value(args, "recording");
    calibration->options = cli_options(args);
    return calibration->options != NULL;
}

static bool spares_inputs(const struct calibration *calibration, const struct cli_outfile *file) {
    return (calibration->log.path == NULL ||
            cli_outfile_spares(file, calibration->log.path, "the wall meter's log")) &&
           (calibration->recording == NULL ||
            cli_outfile_spares(file, calibration->recording, "the recording"));
}

static bool prepare_files(struct calibration *calibration) {
    struct cli_outfile *record = &calibration->record;
    const struct cli_outfile *const files[] = {record, &calibration->outputs.out};
    if (!cli_outputs_prepare(&calibration->outputs, calibration->args) ||
        !cli_outfile_prepare(record, calibration->args, "record") ||
        !cli_outfiles_differ(files, JM_COUNT_OF(files)) || !spares_inputs(calibration, files[0]) ||
        !spares_inputs(calibration, files[1])) {
        return false;
    }
    if (strcmp(record->path, "-") == 0) {
        return cli_refuse("--record: '-' would mix readings into the output; name a file");
    }
    return record->flag == NULL || cli_check(jm_options_set(calibration->options, "record", record->path));
}

static bool ask_first_total(struct calibration *calibration) {
    return !calibration->asks || calibrate_ask_total("at the start", &calibration->total_at_start);
}

static bool ask_last_total(struct calibration *calibration) {
    return !calibration->asks || calibrate_ask_energy(&calibration->total_at_start, &calibration->wall);
}

static bool collect(struct calibration *calibration, jm_phase phase) {
    const json_t *result = calibration->result = cli_result(calibration->session, phase);
    if (result == NULL) {
        return false;
    }
    cli_warn(result, calibration->status);
    if (!report_text_is(result, "source", "measured")) {
        return cli_refuse("the run's energy is %s estimate, which has no share of the wall's; record it with "
                          "meters alone, with --no-estimate",
                          report_text_is(result, "source", "mixed") ? "partly an" : "an");
    }
    return isfinite(report_number(result, "energy_j")) ||
           cli_refuse("no meter answered during the run; joulemark doctor shows why");
}

static bool replay(struct calibration *calibration) {
    jm_phase phase = 0;
    return cli_check(jm_session_replay(calibration->recording, NULL, calibration->from_s, calibration->to_s,
                                       &calibration->session, &phase)) &&
           collect(calibration, phase) && ask_first_total(calibration) && ask_last_total(calibration);
}

static bool open_session(struct calibration *calibration) {
    cli_ask_for_password();
    const jm_status status = jm_session_open(calibration->options, &calibration->session);
    if (status == JM_NO_METERS) {
        return cli_refuse("there is nothing to calibrate, and an estimate will not do: %s", jm_last_error());
    }
    if (!cli_check(status) || (calibration->status = cli_status(calibration->session)) == NULL) {
        return false;
    }
    cli_warn(calibration->status, NULL);
    if (getenv("CUDA_VISIBLE_DEVICES") != NULL && !cli_has(calibration->args, "gpus")) {
        cli_say("warning: CUDA_VISIBLE_DEVICES picks the cards, but a wall meter sees them all; --gpus all "
                "counts every one");
    }
    return true;
}

static bool run_command(struct calibration *calibration, const struct cli_program *program, jm_phase phase) {
    struct cli_child child;
    if (cli_child_spawn(&child, program, NULL) != 0) {
        return false;
    }
    cli_child_wait(&child);
    const int exit_code = cli_child_exit_code(&child);
    const bool ended = cli_check(jm_phase_end_command(calibration->session, phase, 0, exit_code));
    calibration->command_failed = exit_code != 0;
    if (calibration->command_failed) {
        cli_say("the command failed with status %d; the figures are for the time that it ran", exit_code);
    }
    return ended && ask_last_total(calibration);
}

static bool stand_by(struct calibration *calibration, jm_phase phase) {
    if (isnan(calibration->duration_s)) {
        cli_say("measuring until the second total is entered");
        return ask_last_total(calibration) && cli_check(jm_phase_end(calibration->session, phase, 0));
    }
    const int64_t until_ns = jm_now_ns() + jm_nanoseconds(calibration->duration_s);
    cli_say("measuring for %g s", calibration->duration_s);
    const bool interrupted = calibrate_wait(-1, until_ns) == CALIBRATE_INTERRUPTED;
    if (interrupted && cli_value(calibration->args, "wall-wh") != NULL) {
        return cli_refuse("interrupted, so the figure of --wall-wh is not for the time that was measured");
    }
    return cli_check(jm_phase_end(calibration->session, phase, 0)) && ask_last_total(calibration);
}

static bool measure(struct calibration *calibration) {
    const struct cli_args *args = calibration->args;
    const bool has_command = args->operand_count > 0;
    struct cli_program program;
    jm_phase phase = 0;
    if ((has_command && cli_program_find(&program, args->operands) != 0) ||
        (calibration->log.path != NULL && !calibrate_log_preview(&calibration->log))) {
        return false;
    }
    if (has_command) {
        cli_children_prepare(args->process_argv);
    }
    return open_session(calibration) && cli_children_catch_signals() && ask_first_total(calibration) &&
           cli_check(jm_phase_begin(calibration->session, "calibrate", &phase)) &&
           (has_command ? run_command(calibration, &program, phase) : stand_by(calibration, phase)) &&
           cli_check(jm_session_close(calibration->session)) && collect(calibration, phase);
}

static bool compare_with_wall(struct calibration *calibration) {
    struct calibrate_log *log = &calibration->log;
    const bool is_live = calibration->recording == NULL;
    if (cli_has(calibration->args, "check")) {
        return calibrate_log_check(log, &calibration->wall) &&
               calibrate_report(&calibration->outputs, &calibration->wall, &log->log, NULL);
    }
    if (!(is_live ? measure(calibration) : replay(calibration))) {
        return false;
    }
    if (log->path != NULL && !calibrate_log_energy(log, calibration->result, is_live, &calibration->wall)) {
        if (is_live) {
            /* All that is left of the run. */
            cli_print_summary(calibration->result);
        }
        return false;
    }
    return calibrate_report(&calibration->outputs, &calibration->wall, log->path != NULL ? &log->log : NULL,
                            calibration->result);
}

static int calibrate(const struct cli_args *args) {
    struct calibration calibration = {.args = args, .duration_s = NAN, .from_s = NAN, .to_s = NAN};
    int status = CLI_EXIT_USAGE;
    if (read_flags(&calibration)) {
        status = prepare_files(&calibration) && compare_with_wall(&calibration) && !calibration.command_failed
                     ? 0
                     : CLI_EXIT_FAILURE;
    }
    json_decref(calibration.result);
    json_decref(calibration.status);
    jm_session_free(calibration.session);
    jm_options_free(calibration.options);
    wall_log_free(&calibration.log.log);
    cli_witness_stop();
    return status;
}

const struct cli_command cli_calibrate = {
    .name = "calibrate",
    .summary = "Compare the meters with a wall meter",
    .description = "Measures the machine over the same minutes as a meter at its plug, and prints the share "
                   "of that meter's energy "
                   "that ours saw. The wall figure is typed in or read from the meter's log. The time is "
                   "that of COMMAND, of --duration, "
                   "or of an earlier recording. A log that could be read in two ways is refused, with the "
                   "flag that settles it.",
    .operand_names = "[COMMAND...]",
    .operands = CLI_OPTIONAL_COMMAND_OPERANDS,
    .groups = (const struct cli_group[]){{"The wall meter", wall_flags},
                                         {"What to measure", stretch_flags},
                                         {"", cli_device_flags},
                                         {"", live_flags},
                                         {"Output", cli_output_flags},
                                         {"How to read the log, where it does not show", calibrate_log_flags},
                                         {0}},
    .examples =
        (const char *const[]){"joulemark calibrate --wall-wh -- python train.py",
                              "joulemark calibrate --wall-csv plug.csv --check",
                              "joulemark calibrate --wall-csv plug.csv --recording train.jsonl", NULL},
    .main = calibrate,
};
