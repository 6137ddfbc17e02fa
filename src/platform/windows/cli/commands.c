#include "cli/commands.h"

const struct cli_command *const cli_commands[] = {&cli_run,  &cli_compare, &cli_profile,
                                                  &cli_diff, &cli_replay,  &cli_doctor};
const size_t cli_command_count = JM_COUNT_OF(cli_commands);

const char *const cli_lacking_commands[] = {"wrap", "matcha", "calibrate", "top",   "agent", "jobs", "merge",
                                            "runs", "report", "serve",     "login", "keys",  NULL};
const char *const cli_lacking_flags[] = {"limits", "lock-clocks", "as-root", "probe", "track", NULL};
