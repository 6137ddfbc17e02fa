/* What the command offers on this system. Each system has its own commands.c. */
#ifndef JM_CLI_COMMANDS_H
#define JM_CLI_COMMANDS_H

#include "cli/command.h"

extern const struct cli_command *const cli_commands[];
extern const size_t cli_command_count;

/* The names of what other systems have, each list ended by NULL. */
extern const char *const cli_lacking_commands[], *const cli_lacking_flags[];

#endif
