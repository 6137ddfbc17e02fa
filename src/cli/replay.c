#include <math.h>

#include "cli/console.h"
#include "cli/outputs.h"

static const struct cli_flag window_flags[] = {
    {"from", "S", "Start this long after the command's start: seconds, or as in 500ms or 2m", NULL},
    {"to", "S", "End this long after the command's start", NULL},
    {0},
};

struct request {
    const char *path;
    double from_s, to_s; /* NAN where not given */
    struct cli_outputs outputs;
};

static bool read_request(struct request *request, const struct cli_args *args) {
    if (!cli_seconds(args, "from", &request->from_s) || !cli_seconds(args, "to", &request->to_s)) {
        return false;
    }
    if (request->to_s <= fmax(request->from_s, 0)) {
        return cli_refuse("--to: '%s' is not after %s", cli_value(args, "to"),
                          isnan(request->from_s) ? "the start" : "--from");
    }
    return true;
}

static bool prepare_outputs(struct request *request, const struct cli_args *args) {
    return cli_outputs_prepare(&request->outputs, args) &&
           cli_outfile_spares(&request->outputs.out, request->path, "the recording") &&
           cli_outfile_spares(&request->outputs.plot, request->path, "the recording");
}

static bool report(const struct request *request, jm_session *session, jm_phase phase) {
    json_t *result = cli_result(session, phase);
    if (result == NULL) {
        return false;
    }
    cli_warn(result, NULL);
    const bool plotted = cli_outputs_plot_power(&request->outputs, session, result, fmax(request->from_s, 0));
    const bool written = cli_outputs_write(&request->outputs, result);
    cli_print_summary(result);
    json_decref(result);
    return plotted && written;
}

static int replay(const struct cli_args *args) {
    struct request request = {.path = args->operands[0], .from_s = NAN, .to_s = NAN};
    jm_options *options = read_request(&request, args) ? cli_options(args) : NULL;
    if (options == NULL) {
        return CLI_EXIT_USAGE;
    }
    jm_session *session = NULL;
    jm_phase phase = 0;
    const bool done =
        prepare_outputs(&request, args) &&
        cli_check(jm_options_set(options, "trace", cli_has(args, "plot") ? "yes" : "no")) &&
        cli_check(jm_session_replay(request.path, options, request.from_s, request.to_s, &session, &phase)) &&
        report(&request, session, phase);
    jm_session_free(session);
    jm_options_free(options);
    return done ? 0 : CLI_EXIT_FAILURE;
}

const struct cli_command cli_replay = {
    .name = "replay",
    .summary = "Compute a result again from a recording, or plot it",
    .description = "Computes the result of `joulemark run --record FILE` again, for the whole command or any "
                   "part of it. It needs no meter, and reads a recording that a kill cut short.",
    .operand_names = "FILE",
    .operands = CLI_ONE_OPERAND,
    .groups = (const struct cli_group[]){{"Which part", window_flags},
                                         {"Output", cli_output_flags},
                                         {"", cli_power_plot_flags},
                                         {"CO2 and cost", cli_tariff_flags},
                                         {0}},
    .examples = (const char *const[]){"joulemark replay train.jsonl --plot power.svg",
                                      "joulemark replay train.jsonl --from 30 --to 2m --json", NULL},
    .main = replay,
};
