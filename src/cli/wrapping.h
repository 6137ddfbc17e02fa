/* Measures a command while its output goes through a relay. wrap and matcha wrap share this. */
#ifndef JM_CLI_WRAPPING_H
#define JM_CLI_WRAPPING_H

#include "cli/measure.h"
#include "wrap/relay.h"
#include "wrap/step_file.h"

/* --pattern and --pty. */
extern const struct cli_flag cli_wrapping_flags[];

/* It starts zeroed. */
struct cli_wrapping {
    struct cli_measurement measurement;
    struct jm_pattern *pattern;
    struct wrap_relay relay;
    bool has_relay;
    struct cli_outfile rows_path;
    struct wrap_step_file rows;
    bool has_rows;
};

/* Checks --pattern and the file that rows_flag names. Like the others, it gives 0 or an exit status. */
int cli_wrapping_prepare(struct cli_wrapping *wrapping, const struct cli_args *args, const char *rows_flag);

/* Opens that file, or stderr if the flag was not given. False comes with a message. */
bool cli_wrapping_open_rows(struct cli_wrapping *wrapping, bool append);

/* As cli_measure_start(), with the command's output going to the relay. */
int cli_wrapping_start(struct cli_wrapping *wrapping, const struct cli_args *args);

/* Relays until the command has ended and its last line is out, then gives advice where steps were missed. */
void cli_wrapping_follow(struct cli_wrapping *wrapping, const struct wrap_listener *listener);

/* Closes the file for rows, with a message if any were lost. */
void cli_wrapping_close_rows(struct cli_wrapping *wrapping);

_Noreturn void cli_wrapping_exit(struct cli_wrapping *wrapping, int failure);

#endif
