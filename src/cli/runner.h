/* Runs commands one after another in one session, with the waits between them.
 *
 * A function that returns false has said why, unless a signal came: then interrupted_by is set.
 */
#ifndef JM_CLI_RUNNER_H
#define JM_CLI_RUNNER_H

#include "cli/measure.h"
#include "cli/progress.h"

/* It starts zeroed. Fill in the first three, and call cli_measure_options() on the measurement. */
struct cli_runner {
    bool is_quiet;       /* hides the commands' output */
    bool stdout_is_data; /* sends their stdout to stderr */
    bool as_root;        /* under sudo, keeps them from running as its caller */

    struct cli_measurement measurement;
    struct cli_progress progress; /* the caller starts, labels and steps it */
    int interrupted_by;

    int nothing, output[2]; /* /dev/null, and the pipe that takes their stderr */
    char tail[2048];        /* the end of the latest command's stderr */
    size_t tail_length;
    int64_t worked_ns; /* when the latest command ended, or the session opened */
};

/* Opens the session and catches signals. Call it before any thread exists. */
bool cli_runner_open(struct cli_runner *runner, const struct cli_args *args);

/* Runs a command with an empty stdin, as a phase of that name, and lets the meters settle. A command that
 * fails is an error. *result gets the final result, with cpu_time_s; result is NULL for an unmeasured run. */
bool cli_runner_run(struct cli_runner *runner, const struct cli_program *program, const char *name,
                    double units, json_t **result);

/* The same with no phase and no settling, for runs that follow each other within a phase of the caller's. */
bool cli_runner_execute(struct cli_runner *runner, const struct cli_program *program, const char *name);

bool cli_runner_pause(struct cli_runner *runner, double seconds);

/* The hottest card's latest reading, which may be half a second old. NAN without one. */
double cli_runner_hottest_c(struct cli_runner *runner);

/* Waits until every card is at or below to_c, or for timeout_s. *hottest_c tells which it was. */
bool cli_runner_cool(struct cli_runner *runner, double to_c, double timeout_s, double *hottest_c);

/* Measures the machine at rest, once a card has come down from its last work. */
bool cli_runner_idle(struct cli_runner *runner, double seconds, double *idle_w);

/* Ends this process with that status, or by the signal that interrupted it. */
_Noreturn void cli_runner_exit(struct cli_runner *runner, int status);

#endif
