#include "cli/measure.h"

#include "base/text.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/signals.h"
#include "cli/witness.h"
#include "meters/gpu_list.h"
#include "report/fields.h"

const struct cli_flag cli_sampling_flags[] = {
    {"interval", "S", "Time between readings: seconds, or as in 100ms or 60s (default: 0.1)", "interval"},
    {"estimate", NULL, "Add an estimate for a CPU that has no meter", NULL},
    {"no-estimate", NULL, "With no meter at all, refuse to run instead of estimating", NULL},
    {0},
};

const struct cli_flag cli_measure_flags[] = {
    {"record", "FILE", "Keep every reading, for joulemark replay", NULL},
    {"label", "NAME", "Name the result (default: the program's name)", NULL},
    {"units", "N", "How much work the command does, for joules per token or sample", NULL},
    CLI_TRACK_FLAG,
    {0},
};

bool cli_measure_options(struct cli_measurement *measurement, const struct cli_args *args) {
    measurement->no_estimate = cli_has(args, "no-estimate");
    if (measurement->no_estimate && cli_has(args, "estimate")) {
        return cli_refuse("--estimate and --no-estimate contradict each other; give one");
    }
    measurement->names_gpus = !cli_has(args, "gpus") && getenv(jm_visibility_variable()) != NULL;
    const char *policy = measurement->no_estimate ? "never" : cli_has(args, "estimate") ? "cpu" : "fallback";
    measurement->options = cli_options(args);
    return measurement->options != NULL &&
           cli_check(jm_options_set(measurement->options, "estimate", policy)) &&
           cli_check(jm_options_set(measurement->options, "estimate_of", "children"));
}

static bool prepare_files(struct cli_measurement *measurement, const struct cli_args *args) {
    struct cli_outfile *record = &measurement->record;
    const struct cli_outfile *const files[] = {record, &measurement->outputs.out, &measurement->outputs.plot};
    if (!cli_outputs_prepare(&measurement->outputs, args) || !cli_outfile_prepare(record, args, "record") ||
        !cli_outfiles_differ(files, JM_COUNT_OF(files))) {
        return false;
    }
    if (strcmp(record->path, "-") == 0) {
        return cli_refuse("--record: '-' would mix readings into the command's output; name a file");
    }
    return record->flag == NULL || cli_check(jm_options_set(measurement->options, "record", record->path));
}

static bool check_label(const char *label, size_t room) {
    if (label != NULL && (*label == '\0' || strlen(label) >= room)) {
        return cli_refuse("--label: '%.40s' is %s; give a name of 1 to %zu bytes", label,
                          *label == '\0' ? "empty" : "too long", room - 1);
    }
    return true;
}

int cli_measure_prepare(struct cli_measurement *measurement, const struct cli_args *args) {
    const char *label = cli_value(args, "label");
    if (!cli_measure_options(measurement, args) || !cli_positive_number(args, "units", &measurement->units) ||
        !check_label(label, sizeof measurement->name) || !prepare_files(measurement, args)) {
        return CLI_EXIT_OWN_FAILURE;
    }
    const int failure = cli_program_find(&measurement->program, args->operands);
    if (failure != 0) {
        return failure;
    }
    if (!cli_track_prepare(&measurement->track, args)) {
        return CLI_EXIT_OWN_FAILURE;
    }
    /* Never the arguments: they may hold secrets, and results get shared. */
    jm_copy_text(measurement->name, sizeof measurement->name,
                 label != NULL ? label : cli_program_name(&measurement->program));
    jm_repair_utf8(measurement->name);
    cli_rank_begin(&measurement->rank, args, measurement->options);
    cli_children_prepare(args->process_argv);
    return 0;
}

/* A scheduler's choice of cards is easy to misread, so the job's log gets their UUIDs. */
static void name_gpus(const json_t *status) {
    const json_t *meters = json_object_get(status, "meters");
    char list[2048] = "";
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        const size_t length = strlen(list);
        if (report_text_is(meter, "kind", "gpu") && report_is_true(meter, "counted")) {
            snprintf(list + length, sizeof list - length, "%sGPU %.0f (%s)", length > 0 ? ", " : "",
                     report_number(meter, "index"), report_text(meter, "id"));
        }
    }
    if (list[0] != '\0') {
        cli_say("%s selects %s", jm_visibility_variable(), list);
    }
}

static bool open_session(struct cli_measurement *measurement) {
    cli_ask_for_password();
    const jm_status status = jm_session_open(measurement->options, &measurement->session);
    if (status == JM_NO_METERS && measurement->no_estimate) {
        return cli_refuse("--no-estimate: %s", jm_last_error());
    }
    return cli_check(status) && (measurement->status = cli_status(measurement->session)) != NULL;
}

bool cli_measure_open(struct cli_measurement *measurement) {
    if (!open_session(measurement)) {
        return false;
    }
    if (measurement->names_gpus) {
        name_gpus(measurement->status);
    }
    cli_rank_amend_status(&measurement->rank, measurement->status);
    /* They tell of an estimate, and of devices that will go unmeasured. */
    if (!measurement->holds_warnings) {
        cli_warn(measurement->status, NULL);
    }
    return true;
}

int cli_measure_start(struct cli_measurement *measurement, const struct cli_child_setup *setup) {
    struct cli_child_setup own = setup != NULL ? *setup : (struct cli_child_setup){.streams = {-1, -1, -1}};
    /* Until the signals are caught, Ctrl-C ends us at once, and the command never starts. */
    if (!cli_measure_open(measurement) || !cli_keep_from_root(measurement->status, &own) ||
        !cli_children_catch_signals() ||
        !cli_check(jm_phase_begin(measurement->session, measurement->name, &measurement->phase))) {
        return CLI_EXIT_OWN_FAILURE;
    }
    return cli_child_spawn(&measurement->child, &measurement->program, &own);
}

void cli_measure_end(struct cli_measurement *measurement) {
    cli_check(jm_phase_end_command(measurement->session, measurement->phase, measurement->units,
                                   cli_child_exit_code(&measurement->child)));
}

bool cli_measure_collect(struct cli_measurement *measurement) {
    cli_check(jm_session_close(measurement->session));
    measurement->result = cli_result(measurement->session, measurement->phase);
    cli_rank_finish(&measurement->rank, measurement->session, measurement->result, &measurement->outputs);
    cli_warn(measurement->result, measurement->status);
    return measurement->result != NULL;
}

void cli_measure_report(struct cli_measurement *measurement) {
    /* First, since a reader of stdout may keep us waiting until we are killed. */
    cli_track_save(&measurement->track, measurement->result, json_incref(measurement->steps));
    cli_outputs_write(&measurement->outputs, measurement->result);
    cli_track_finish(&measurement->track);
    cli_print_summary(measurement->result);
}

void cli_measure_exit(struct cli_measurement *measurement, int failure) {
    cli_rank_leave(&measurement->rank);
    json_decref(measurement->result);
    json_decref(measurement->steps);
    cli_track_free(&measurement->track);
    json_decref(measurement->status);
    jm_session_free(measurement->session);
    jm_options_free(measurement->options);
    if (failure != 0) {
        cli_witness_stop();
        cli_exit(failure);
    }
    cli_exit_like(&measurement->child);
}
