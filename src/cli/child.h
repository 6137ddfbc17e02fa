/* A command that runs as if joulemark were not there. One runs at a time. */
#ifndef JM_CLI_CHILD_H
#define JM_CLI_CHILD_H

#include <sys/types.h>

#include "cli/program.h"

struct cli_child {
    pid_t pid;
    bool ended, stopped, stop_asked;
    int wait_status;
    int interrupted_by; /* a signal that asked us to end while it ran, or 0 */
};

/* What a child gets instead of our own. */
struct cli_child_setup {
    int streams[3];     /* descriptors above 2 for stdin, stdout and stderr; -1 leaves one alone */
    char **environment; /* or NULL */
    /* Runs just before exec, in our memory: system calls only. Or NULL. */
    void (*last_step)(const struct cli_child_setup *setup);
    bool ends_with_us; /* where the system can see to that */
};

/* Call it once, before any thread exists. Orphans of the command then come to us, and their CPU time too. */
void cli_children_prepare(char **process_argv);

/* From now on signals are kept for the child instead of ending us. False, with a message, on failure. */
bool cli_children_catch_signals(void);

/* setup may be NULL. Returns 0, or after a message the exit status for joulemark. */
int cli_child_spawn(struct cli_child *child, const struct cli_program *program,
                    const struct cli_child_setup *setup);

/* Passes on signals and reaps, without waiting; true once the child has ended. A caller with its own loop
 * calls it whenever cli_signals_descriptor() is readable. */
bool cli_child_attend(struct cli_child *child);

void cli_child_wait(struct cli_child *child);

void cli_child_kill(const struct cli_child *child);

/* The signal that ended it, or 0. */
int cli_child_signal(const struct cli_child *child);

/* Of the children that have ended, and their descendants. */
double cli_children_cpu_s(void);

/* As a shell gives it: 128 plus the number for death by a signal. */
int cli_child_exit_code(const struct cli_child *child);

/* Ends this process the way the child ended. */
_Noreturn void cli_exit_like(const struct cli_child *child);

#endif
