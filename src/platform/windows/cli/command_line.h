/* A Windows program gets one line, and splits it itself. */
#ifndef JM_PLATFORM_WINDOWS_CLI_COMMAND_LINE_H
#define JM_PLATFORM_WINDOWS_CLI_COMMAND_LINE_H

#include "cli/program.h"

struct cli_command_line {
    char application[PATH_MAX];
    char text[32768]; /* the most that Windows takes */
    size_t length;
};

/* The line that gives the program its words as they are. Returns 0 or an errno. */
int cli_command_line_make(struct cli_command_line *line, const struct cli_program *program);

#endif
