/* Measures one command, in steps that a subcommand can put its own work between.
 *
 * Those that return an int give 0, or after a message the exit status for joulemark.
 */
#ifndef JM_CLI_MEASURE_H
#define JM_CLI_MEASURE_H

#include "cli/child.h"
#include "cli/outputs.h"
#include "cli/rank.h"
#include "cli/track.h"

/* --interval, --estimate and --no-estimate; --label, --units, --record and --track. */
extern const struct cli_flag cli_sampling_flags[], cli_measure_flags[];

/* It starts zeroed. */
struct cli_measurement {
    jm_options *options; /* may be changed between prepare and start */
    struct cli_outputs outputs;
    struct cli_outfile record;
    struct cli_track track;
    struct cli_program program;
    struct cli_rank rank;
    char name[256];
    double units;
    bool no_estimate, names_gpus;
    bool holds_warnings; /* the caller prints those of status, once nothing can refuse any more */

    jm_session *session;
    json_t *status; /* as it was announced */
    jm_phase phase;
    struct cli_child child;

    json_t *result; /* NULL if there is none */
    json_t *steps;  /* fields that a tracked run has beside it, or NULL */
};

/* Checks flags, paths and the program, and touches no meter. Call it before any thread exists. */
int cli_measure_prepare(struct cli_measurement *measurement, const struct cli_args *args);

/* Opens the session, says what will not be measured, and starts the command. setup may be NULL. */
int cli_measure_start(struct cli_measurement *measurement, const struct cli_child_setup *setup);

/* The parts of those two that set the options, and that open the session and say what will not be measured.
 */
bool cli_measure_options(struct cli_measurement *measurement, const struct cli_args *args);
bool cli_measure_open(struct cli_measurement *measurement);

/* Call it the moment that cli_child_attend() or cli_child_wait() has seen the command end. */
void cli_measure_end(struct cli_measurement *measurement);

/* Closes the session, gets the result, and prints the warnings that are new. False if there is no result. */
bool cli_measure_collect(struct cli_measurement *measurement);

/* Writes --out and --json, tracks the run, then prints the summary line. */
void cli_measure_report(struct cli_measurement *measurement);

/* Ends this process as the command ended, or with `failure` if that is not 0. */
_Noreturn void cli_measure_exit(struct cli_measurement *measurement, int failure);

#endif
