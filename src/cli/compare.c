#include "cli/compare.h"

#include "cli/console.h"
#include "cli/library.h"
#include "compare/decimal.h"
#include "controls/caller.h"
#include "report/fields.h"

/* A difference that cannot be judged fails too: a gate must not pass for want of a meter. */
static bool command_passes(const json_t *block, const json_t *command, double worst_pct) {
    const json_t *versus = json_object_get(command, "vs_baseline");
    const char *name = report_text(json_array_get(json_object_get(command, "runs"), 0), "name");
    const double change_pct = report_number(versus, "energy_change_pct");
    if (report_text_is(versus, "verdict", "none")) {
        return cli_refuse("--fail-if-worse: there is no verdict on the energy of %s, so it cannot pass",
                          name);
    }
    if (!(change_pct > worst_pct)) {
        return true;
    }
    const bool is_convincing = report_text_is(versus, "verdict", "more");
    cli_say("--fail-if-worse: %s used %s%% more energy than %s, and %g%% is allowed%s", name,
            jm_percent_text(change_pct).text, report_text(block, "baseline"), worst_pct,
            is_convincing ? ""
                          : "; it passes, as the difference is not convincing, but more --runs may show it");
    return !is_convincing;
}

static bool passes_gate(const struct compare *compare) {
    bool passes = true;
    for (size_t i = 0; !isnan(compare->plan.worst_pct) && i < json_array_size(compare->blocks); i++) {
        const json_t *block = json_array_get(compare->blocks, i),
                     *commands = json_object_get(block, "commands");
        for (size_t n = 0; n < json_array_size(commands); n++) {
            passes &= command_passes(block, json_array_get(commands, n), compare->plan.worst_pct);
        }
    }
    return passes;
}

static bool can_cool(struct compare *compare) {
    return isnan(compare->plan.cool_to_c) || !isnan(cli_runner_hottest_c(&compare->runner)) ||
           cli_refuse("--cool-to: no measured GPU reports a temperature; use --rest S to pause instead");
}

static bool start(struct compare *compare, const struct cli_args *args) {
    const struct controls_plan *settings = &compare->plan.controls;
    const bool has_settings = settings->limit_count > 0 || settings->lock_mhz > 0 || settings->lock_to_base;
    if (has_settings && (compare->controls = controls_start(args->process_argv)) == NULL) {
        return false;
    }
    struct cli_measurement *measurement = &compare->runner.measurement;
    measurement->holds_warnings = true;
    if (!cli_runner_open(&compare->runner, args) || !can_cool(compare) ||
        (has_settings && !controls_take(compare->controls, measurement->status, settings))) {
        return false;
    }
    cli_warn(measurement->status, NULL);
    return true;
}

static int carry_out(struct compare *compare, const struct cli_args *args) {
    compare->blocks = json_array();
    bool is_complete = (compare->blocks != NULL || cli_refuse("out of memory")) && start(compare, args);
    if (is_complete) {
        compare_announce(compare);
        is_complete = compare_run_all(compare);
    }
    const bool is_restored = controls_finish(compare->controls);
    const bool is_reported = compare_report(compare, is_complete);
    struct cli_track *track = &compare->runner.measurement.track;
    cli_track_finish(track);
    controls_caller_hand_over();
    const bool has_passed = is_complete && passes_gate(compare);
    json_decref(compare->blocks);
    return has_passed && is_restored && is_reported && !track->has_failed ? 0 : CLI_EXIT_FAILURE;
}

static int run(const struct cli_args *args) {
    struct compare compare = {
        .runner = {.is_quiet = cli_has(args, "quiet"), .as_root = cli_has(args, "as-root")},
        .idle_w = NAN,
        .idle_after_w = NAN,
    };
    int status = compare_plan_read(&compare.plan, args);
    if (status == 0 && !controls_caller_find()) {
        status = CLI_EXIT_FAILURE;
    }
    if (status == 0 &&
        (!cli_measure_options(&compare.runner.measurement, args) ||
         !compare_prepare_tracking(&compare, args) || !compare_prepare_outputs(&compare, args))) {
        status = CLI_EXIT_USAGE;
    }
    status = status == 0 ? carry_out(&compare, args) : status;
    compare_plan_free(&compare.plan);
    cli_runner_exit(&compare.runner, status);
}

static const struct cli_flag command_flags[] = {
    {"names", "A,B", "Name the commands (default: their programs' names)", NULL},
    {"baseline", "NAME", "The command that the others are held against (default: the first)", NULL},
    {"units", "N", "How much work a run does, or a list with one for each command", NULL},
    {"parameter-list", "VAR a,b,c", "Or -L. Repeat the commands with {VAR} replaced by each value", NULL},
    {"prepare", "CMD", "Run this, unmeasured, before every run; give it once, or once for each command",
     NULL},
    {"shell", NULL, "Run commands through /bin/sh or cmd.exe (default: split them into words)", NULL},
    {"quiet", NULL, "Hide the commands' output, unless one fails", NULL},
    {0},
};

static const struct cli_flag round_flags[] = {
    {"runs", "N", "Measured runs of each command (default: 5)", NULL},
    {"warmup", "N", "Unmeasured runs of each before them (default: 1)", NULL},
    {"order", "abab|abba", "Keep the order, or reverse it every other round (default: abab)", NULL},
    {"until", "PCT", "Add rounds until the change in energy is known to plus or minus this", NULL},
    {"max-runs", "N", "The most runs that --until may make of each (default: 100)", NULL},
    {"subtract-idle", "S", "Measure the idle machine for S seconds, and report energy above it", NULL},
    {"rest", "S", "Pause between runs", NULL},
    {"cool-to", "C", "Before each run, wait until every card is at or below C degrees", NULL},
    {"cool-timeout", "S", "The longest such wait (default: 300)", NULL},
    {0},
};

static const struct cli_flag setting_flags[] = {
    {"limits", "LIST", "Repeat at each power limit, in percent of the card's maximum: 100,85,70", NULL},
    {"lock-clocks", "MHZ|base", "Lock the SM clock; base is the card's default applications clock", NULL},
    {"as-root", NULL, "Under sudo, run the commands as root instead of as you", NULL},
    {0},
};

static const struct cli_flag report_flags[] = {
    {"markdown", "FILE", "Append the table and the headline, as Markdown", NULL},
    {"csv", "FILE", "Write one row for each run", NULL},
    {"plot", "FILE", "Draw energy against time, as SVG", NULL},
    CLI_TRACK_FLAG,
    {"fail-if-worse", "PCT", "Exit with 1 if a command convincingly uses this much more energy", NULL},
    {0},
};

const struct cli_command cli_compare = {
    .name = "compare",
    .summary = "Find out which of several commands uses less energy",
    .description =
        "Runs the commands in turn, so that heat and drift touch all alike, and holds each against "
        "the baseline: the change in energy, its 95% interval and an exact Mann-Whitney p. It warns "
        "when the comparison was not fair. Give each command in quotes; it gets an empty stdin, "
        "and one that fails stops the comparison.",
    .operand_names = "\"COMMAND\"...",
    .operands = CLI_SOME_OPERANDS,
    .groups =
        (const struct cli_group[]){{"Commands", command_flags},
                                   {"Runs", round_flags},
                                   {"GPU settings (they need root, and are always restored)", setting_flags},
                                   {"What to measure", cli_device_flags},
                                   {"", cli_sampling_flags},
                                   {"Output", cli_output_flags},
                                   {"", report_flags},
                                   {"CO2 and cost", cli_tariff_flags},
                                   {0}},
    .examples =
        (const char *const[]){"joulemark compare --names old,new \"python old.py\" \"python new.py\"",
                              "joulemark compare --until 1% -L batch 16,32,64 \"./infer {batch}\"",
                              "joulemark compare --quiet --fail-if-worse 5% ./main ./branch",
                              "sudo joulemark compare --limits 100,85,70 --plot limits.svg ./old ./new",
                              NULL},
    .short_flags = (const char *const[]){"-L", "--parameter-list", NULL},
    .main = run,
};
