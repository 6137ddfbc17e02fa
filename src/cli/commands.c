#include "cli/commands.h"

const struct cli_command *const cli_commands[] = {
    &cli_run,       &cli_wrap,   &cli_compare, &cli_profile, &cli_diff, &cli_matcha, &cli_replay,
    &cli_calibrate, &cli_doctor, &cli_top,     &cli_agent,   &cli_jobs, &cli_merge,
#ifndef JM_WITHOUT_TRACKING
    &cli_runs,      &cli_login,
#endif
    &cli_report,    &cli_serve,  &cli_keys};
const size_t cli_command_count = JM_COUNT_OF(cli_commands);

const char *const cli_lacking_commands[] = {NULL};
const char *const cli_lacking_flags[] = {NULL};
