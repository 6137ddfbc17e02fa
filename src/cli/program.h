/* Finds a program as a shell does, ahead of time, so that the search is no part of what is measured. */
#ifndef JM_CLI_PROGRAM_H
#define JM_CLI_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

struct cli_program {
    char path[PATH_MAX];
    char **argv; /* not owned */
};

/* Returns 0, or after a message the exit status that a shell gives. */
int cli_program_find(struct cli_program *program, char **argv);

/* Says why exec failed, and returns that exit status. */
int cli_program_failed(const struct cli_program *program, int error);

/* Whether a file that exec does not know is text, which a shell would run as a script. */
bool cli_program_is_script(const struct cli_program *program);

/* The last part of its first word. */
const char *cli_program_name(const struct cli_program *program);

#endif
