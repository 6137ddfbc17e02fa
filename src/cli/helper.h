/* Subcommands that need more than libc live in programs of their own, so that one copied `joulemark` still
 * measures. The flag table stays in the command, for its help. */
#ifndef JM_CLI_HELPER_H
#define JM_CLI_HELPER_H

#include "cli/command.h"

/* Replaces this process with the program, which lies beside it or in ../libexec/joulemark, and gets the same
 * words. Returns an exit status, after a message, only if that fails. */
int cli_become_helper(const char *program, const struct cli_args *args);

/* A subcommand, and what does its work in a helper. */
struct cli_helper_job {
    const struct cli_command *command;
    int (*main)(const struct cli_args *args);
};

/* The whole main() of a helper program. */
_Noreturn void cli_helper_main(const struct cli_helper_job *jobs, size_t count, char **argv);

#endif
