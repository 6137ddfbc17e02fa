/* Tells a signal for joulemark alone from one for the whole job.
 *
 * Ctrl-C, `kill %1`, timeout(1), a notebook's interrupt and a scheduler all signal the command as well as
 * us, and a second copy from us could cut its checkpoint short. The kernel does not say who else got a
 * signal, so an idle process stands by in the same group and is asked whether it got one too.
 */
#ifndef JM_CLI_WITNESS_H
#define JM_CLI_WITNESS_H

#include "cli/signals.h"

/* Call it before any thread exists. Without a witness, only a terminal's keys count as shared. */
void cli_witness_start(char **process_argv);

/* Takes up to 20 ms. Ask once for every signal that is caught. */
bool cli_witness_saw(struct cli_signal event);

/* For those who reap any child. */
void cli_witness_note_reaped(pid_t pid);

void cli_witness_stop(void);

/* For a forked helper that whoever signals joulemark by name must miss. It wipes the arguments' text. */
void cli_take_another_name(char **process_argv, const char *name);

#endif
