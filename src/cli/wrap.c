#include <unistd.h>

#include "cli/console.h"
#include "cli/track_steps.h"
#include "cli/wrapping.h"
#include "wrap/ledger.h"

struct wrap {
    struct cli_wrapping wrapping;
    struct wrap_ledger ledger;
    struct cli_track_steps *tracked_steps; /* NULL without --track */
};

static const struct cli_flag step_output_flags[] = {
    {"steps-out", "FILE", "Write a row for each step line, as JSON Lines", NULL},
    {"plot", "FILE", "Draw energy per step, as SVG", NULL},
    {0},
};

static void on_row(void *context, const struct wrap_row *row) {
    struct wrap *wrap = context;
    wrap_ledger_add(&wrap->ledger, row);
    if (wrap->tracked_steps != NULL) {
        cli_track_steps_add(wrap->tracked_steps, row);
    }
    if (wrap->wrapping.has_rows) {
        wrap_step_file_add_row(&wrap->wrapping.rows, row);
    }
}

static void on_pause(void *context) {
    wrap_step_file_flush(&((struct wrap *)context)->wrapping.rows);
}

static int prepare(struct cli_wrapping *wrapping, const struct cli_args *args) {
    struct cli_measurement *measurement = &wrapping->measurement;
    int failure = cli_wrapping_prepare(wrapping, args, "steps-out");
    failure = failure != 0 ? failure : cli_measure_prepare(measurement, args);
    const struct cli_outfile *const files[] = {&wrapping->rows_path, &measurement->record,
                                               &measurement->outputs.out, &measurement->outputs.plot};
    return failure != 0 || cli_outfiles_differ(files, JM_COUNT_OF(files)) ? failure : CLI_EXIT_OWN_FAILURE;
}

static void report_steps(const struct wrap *wrap) {
    const struct cli_measurement *measurement = &wrap->wrapping.measurement;
    struct cli_draft draft;
    if (cli_draft_open(&draft)) {
        wrap_ledger_print(draft.stream, &wrap->ledger);
        if (cli_draft_close(&draft)) {
            cli_write(STDERR_FILENO, draft.text, draft.length);
        }
        free(draft.text);
    }
    if (measurement->outputs.plot.flag != NULL && cli_draft_open(&draft)) {
        wrap_ledger_plot(draft.stream, &wrap->ledger, measurement->name);
        if (cli_draft_close(&draft)) {
            cli_outfile_write(&measurement->outputs.plot, draft.text, draft.length);
        }
        free(draft.text);
    }
}

static int run(const struct cli_args *args) {
    static struct cli_track_steps tracked_steps;
    struct wrap wrap = {.tracked_steps = cli_has(args, "track") ? &tracked_steps : NULL};
    struct cli_wrapping *wrapping = &wrap.wrapping;
    const struct cli_outputs *outputs = &wrapping->measurement.outputs;
    int failure = prepare(wrapping, args);
    failure = failure != 0 ? failure : cli_wrapping_start(wrapping, args);
    if (failure == 0) {
        /* Only now, so that a run that cannot start leaves the last one's file. */
        if (wrapping->rows_path.flag != NULL) {
            cli_wrapping_open_rows(wrapping, false);
        }
        cli_wrapping_follow(
            wrapping, &(struct wrap_listener){.on_row = on_row, .on_pause = on_pause, .context = &wrap});
        cli_wrapping_close_rows(wrapping);
        if (outputs->json || cli_outfile_is_stdout(&outputs->out)) {
            wrap_relay_end_line(&wrapping->relay, WRAP_STDOUT);
        }
        report_steps(&wrap);
        wrapping->measurement.steps = cli_track_steps_json(&tracked_steps);
        if (cli_measure_collect(&wrapping->measurement)) {
            cli_measure_report(&wrapping->measurement);
        }
    }
    cli_wrapping_exit(wrapping, failure);
}

const struct cli_command cli_wrap = {
    .name = "wrap",
    .summary = "Add energy to each training step in a command's output",
    .description =
        "Runs COMMAND as run does, finds the lines of its output that report a training step, and "
        "appends each step's energy, average power and peak power. Every other byte passes unchanged. "
        "At the end it lists the steps that used the most.",
    .operand_names = "COMMAND...",
    .operands = CLI_COMMAND_OPERANDS,
    .groups = (const struct cli_group[]){{"Finding steps", cli_wrapping_flags},
                                         {"What to measure", cli_device_flags},
                                         {"", cli_sampling_flags},
                                         {"Output", step_output_flags},
                                         {"", cli_output_flags},
                                         {"", cli_measure_flags},
                                         {"CO2 and cost", cli_tariff_flags},
                                         {0}},
    .examples =
        (const char *const[]){"joulemark wrap -- torchrun --nproc-per-node 8 train.py",
                              "joulemark wrap --steps-out steps.jsonl --plot steps.svg -- python train.py",
                              "joulemark wrap --pattern 'round (\\d+)' --pty -- ./solver > solver.log", NULL},
    .main = run,
};
