/* Where a result goes: --out, --json, --plot and the summary line. */
#ifndef JM_CLI_OUTPUTS_H
#define JM_CLI_OUTPUTS_H

#include "cli/library.h"
#include "cli/outfile.h"

/* --out and --json; --plot, as power over time. */
extern const struct cli_flag cli_output_flags[], cli_power_plot_flags[];

struct cli_outputs {
    struct cli_outfile out, plot;
    bool json;
};

/* Each of these is false, with a message, on failure. */
bool cli_outputs_prepare(struct cli_outputs *outputs, const struct cli_args *args);

/* Tries both --out and --json, whatever becomes of the other. */
bool cli_outputs_write(const struct cli_outputs *outputs, const json_t *result);

/* The session needs the trace option. The time axis starts at first_s. */
bool cli_outputs_plot_power(const struct cli_outputs *outputs, jm_session *session, const json_t *result,
                            double first_s);

/* On stderr. */
void cli_print_summary(const json_t *result);

#endif
