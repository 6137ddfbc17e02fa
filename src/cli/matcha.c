#include <inttypes.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/matcha_records.h"
#include "cli/wrapping.h"

struct matcha {
    struct cli_wrapping wrapping;
    struct matcha_run run;
    bool wraps;
    char random_id[16];
    double step_records;
};

static const struct cli_flag matcha_flags[] = {
    {"gpus", "LIST", "Cards by index, or all (default: all)", NULL},
    {"interval", "MS", "Milliseconds between readings (default: 100)", NULL},
    {"json", NULL, "Write JSON Lines; wrap needs --output, and run without it uses stderr", NULL},
    {"output", "FILE", "Append JSON Lines to this file", NULL},
    {"label", "K=V", "Add a label to the records; may be repeated", NULL},
    {"run-id", "ID", "Name the run (default: MATCHA_RUN_ID, or a random one)", NULL},
    {0},
};

static const struct cli_flag exporter_flags[] = {
    {"prometheus", "[HOST]:PORT", "Use joulemark agent instead", NULL},
    {"otlp", "URL", "Have a collector scrape joulemark agent instead", NULL},
    {"otlp-header", "K=V", "Ignored", NULL},
    {"otlp-interval", "MS", "Ignored", NULL},
    {0},
};

static bool read_labels(struct matcha *matcha, const struct cli_args *args) {
    matcha->run.labels = json_object();
    for (size_t i = 0; i < args->given.count; i++) {
        const char *label = args->given.at[i].value;
        if (strcmp(args->given.at[i].flag->name, "label") != 0) {
            continue;
        }
        const size_t key_length = strcspn(label, "=");
        if (key_length == 0 || label[key_length] == '\0') {
            return cli_refuse("--label: '%s' is not KEY=VALUE", label);
        }
        json_t *key = matcha_text(label, key_length);
        json_object_set_new(matcha->run.labels, json_string_value(key),
                            matcha_text(label + key_length + 1, SIZE_MAX));
        json_decref(key);
    }
    return true;
}

static const char *run_id(struct matcha *matcha, const struct cli_args *args) {
    const char *given = cli_has(args, "run-id") ? cli_value(args, "run-id") : getenv("MATCHA_RUN_ID");
    if (given != NULL && *given != '\0') {
        return given;
    }
    const uint64_t mixed =
        ((uint64_t)jm_session_now_ns() ^ (uint64_t)getpid() << 40) * UINT64_C(0x9e3779b97f4a7c15);
    snprintf(matcha->random_id, sizeof matcha->random_id, "%012" PRIx64, mixed >> 16);
    return matcha->random_id;
}

static bool read_flags(struct matcha *matcha, const struct cli_args *args) {
    if (cli_has(args, "prometheus") || cli_has(args, "otlp")) {
        return cli_refuse("--%s is not served here; run joulemark agent and scrape its /metrics",
                          cli_has(args, "otlp") ? "otlp" : "prometheus");
    }
    if (matcha->wraps && cli_has(args, "json") && !cli_has(args, "output")) {
        return cli_refuse("--json would mix records into the command's output; add --output FILE");
    }
    matcha->run =
        (struct matcha_run){.id = run_id(matcha, args), .command = args->operands, .interval_ms = 100};
    return cli_positive_count(args, "interval", &matcha->run.interval_ms) && read_labels(matcha, args);
}

static bool set_option(jm_options *options, const char *key, const char *value) {
    return jm_options_set(options, key, value) == JM_OK || cli_refuse("--%s: %s", key, jm_last_error());
}

static int prepare(struct matcha *matcha, const struct cli_args *args) {
    struct cli_measurement *measurement = &matcha->wrapping.measurement;
    /* Matcha's --label and --json are not ours, so the measurement is shown no flags. */
    const struct cli_args bare = {.command = args->command,
                                  .operands = args->operands,
                                  .operand_count = args->operand_count,
                                  .process_argv = args->process_argv};
    int failure = read_flags(matcha, args) ? cli_wrapping_prepare(&matcha->wrapping, args, "output")
                                           : CLI_EXIT_OWN_FAILURE;
    failure = failure != 0 ? failure : cli_measure_prepare(measurement, &bare);
    if (failure != 0) {
        return failure;
    }
    char interval[32];
    snprintf(interval, sizeof interval, "%zums", matcha->run.interval_ms);
    measurement->names_gpus = false;
    const bool has_records = cli_has(args, "json") || cli_has(args, "output");
    const bool ready =
        set_option(measurement->options, "gpus", cli_has(args, "gpus") ? cli_value(args, "gpus") : "all") &&
        set_option(measurement->options, "interval", interval) &&
        set_option(measurement->options, "devices", "gpu") &&
        set_option(measurement->options, "estimate", "never") &&
        (!has_records || cli_wrapping_open_rows(&matcha->wrapping, true));
    return ready ? 0 : CLI_EXIT_OWN_FAILURE;
}

/* Takes over the record. */
static void emit(struct matcha *matcha, json_t *record) {
    char *line = matcha->wrapping.has_rows ? json_dumps(record, JSON_REAL_PRECISION(10)) : NULL;
    if (line != NULL) {
        wrap_step_file_add_line(&matcha->wrapping.rows, line);
    }
    free(line);
    json_decref(record);
}

static void on_row(void *context, const struct wrap_row *row) {
    struct matcha *matcha = context;
    matcha->step_records += row->figures != NULL;
    if (row->figures != NULL && matcha->wrapping.has_rows) {
        emit(matcha, matcha_step_record(&matcha->run, row));
    }
}

static void on_pause(void *context) {
    wrap_step_file_flush(&((struct matcha *)context)->wrapping.rows);
}

static void follow(struct matcha *matcha) {
    struct cli_measurement *measurement = &matcha->wrapping.measurement;
    matcha->run.status = measurement->status;
    emit(matcha, matcha_start_record(&matcha->run));
    on_pause(matcha);
    if (matcha->wraps) {
        cli_wrapping_follow(&matcha->wrapping, &(struct wrap_listener){.on_row = on_row,
                                                                       .on_pause = on_pause,
                                                                       .context = matcha,
                                                                       .fixed_decimals = true});
        wrap_relay_end_line(&matcha->wrapping.relay, WRAP_STDOUT);
    } else {
        cli_child_wait(&measurement->child);
        cli_measure_end(measurement);
    }
    struct cli_draft draft;
    if (cli_measure_collect(measurement) && cli_draft_open(&draft)) {
        emit(matcha, matcha_end_record(&matcha->run, measurement->result, matcha->step_records));
        cli_wrapping_close_rows(&matcha->wrapping);
        matcha_summary_line(draft.stream, measurement->result);
        cli_draft_print(&draft);
    }
}

static int measure(const struct cli_args *args, bool wraps) {
    struct matcha matcha = {.wraps = wraps};
    int failure = prepare(&matcha, args);
    if (failure == 0) {
        failure = wraps ? cli_wrapping_start(&matcha.wrapping, args)
                        : cli_measure_start(&matcha.wrapping.measurement, NULL);
    }
    if (failure == 0) {
        follow(&matcha);
    }
    json_decref(matcha.run.labels);
    cli_wrapping_exit(&matcha.wrapping, failure);
}

/* The first operand picks the mode, and the flags follow it. */
static int run(const struct cli_args *outer) {
    const char *mode = outer->operands[0];
    if (strcmp(mode, "run") != 0 && strcmp(mode, "wrap") != 0) {
        cli_say("matcha takes run or wrap, not '%s'; for Matcha's diff and monitor, use joulemark diff and "
                "joulemark top",
                mode);
        return CLI_EXIT_OWN_FAILURE;
    }
    if (outer->given.count > 0) {
        cli_say("put --%s after '%s'", outer->given.at[0].flag->name, mode);
        return CLI_EXIT_OWN_FAILURE;
    }
    struct cli_command command = cli_matcha;
    command.operand_names = "COMMAND...";
    struct cli_args args = {.process_argv = outer->process_argv};
    int status = CLI_EXIT_OWN_FAILURE;
    struct cli_draft draft;
    if (cli_parse(&command, outer->operands + 1, &args)) {
        if (!args.wants_help) {
            status = measure(&args, strcmp(mode, "wrap") == 0);
        } else if (cli_draft_open(&draft)) {
            cli_print_help(draft.stream, &cli_matcha, cli_text_width());
            status = cli_draft_print(&draft) ? 0 : CLI_EXIT_OWN_FAILURE;
        }
    }
    cli_args_free(&args);
    return status;
}

const struct cli_command cli_matcha = {
    .name = "matcha",
    .summary = "Stand in for Matcha's run and wrap",
    .description =
        "For scripts written for Matcha: its flags, which follow run or wrap; totals of GPUs only; the "
        "matcha_energy line on stdout; and its JSON Lines.",
    .operand_names = "run|wrap COMMAND...",
    .operands = CLI_COMMAND_OPERANDS,
    .groups = (const struct cli_group[]){{"Matcha's flags", matcha_flags},
                                         {"Not served", exporter_flags},
                                         {"Finding steps, with wrap", cli_wrapping_flags},
                                         {0}},
    .examples =
        (const char *const[]){"joulemark matcha run python train.py",
                              "joulemark matcha wrap --output run.jsonl --label lr=3e-4 python train.py",
                              NULL},
    .main = run,
};
