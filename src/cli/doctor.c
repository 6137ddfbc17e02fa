#include "cli/console.h"
#include "cli/doctor_probe.h"
#include "cli/library.h"
#include "report/checkup.h"

static const struct cli_flag probe_flags[] = {
    {"probe", NULL,
     "Load each idle NVIDIA GPU for about 25 s, to find what its sensors really see; later error bars use "
     "that",
     NULL},
    {0},
};

static const struct cli_flag output_flags[] = {
    {"json", NULL, "Print the findings as one line of JSON", NULL},
    {0},
};

static bool print_checkup(const json_t *checkup) {
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return false;
    }
    report_checkup(draft.stream, checkup, cli_text_width());
    return cli_draft_print(&draft);
}

static int doctor(const struct cli_args *args) {
    jm_options *options = cli_options(args);
    if (options == NULL) {
        return CLI_EXIT_USAGE;
    }
    const bool probed = !cli_has(args, "probe") || cli_probe_cards(options);
    json_t *checkup =
        cli_check(jm_options_set(options, "estimate", "fallback")) ? cli_checkup(options) : NULL;
    const bool done = checkup != NULL && (cli_has(args, "json") ? cli_print_json : print_checkup)(checkup);
    json_decref(checkup);
    jm_options_free(options);
    return done && probed ? 0 : CLI_EXIT_FAILURE;
}

const struct cli_command cli_doctor = {
    .name = "doctor",
    .summary = "Show what can be measured here, and how to mend what cannot",
    .description =
        "Examines each meter for a few seconds: how often it updates, whether reading disturbs it, "
        "and whether its power limit and clocks may be set. It changes no setting. For what it cannot "
        "read, it gives the reason and the cure.",
    .groups =
        (const struct cli_group[]){
            {"What to examine", cli_device_flags}, {"", probe_flags}, {"Output", output_flags}, {0}},
    .examples = (const char *const[]){"joulemark doctor", "joulemark doctor --gpus all --json",
                                      "joulemark doctor --probe --gpus 0", NULL},
    .main = doctor,
};
