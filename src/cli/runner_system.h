/* The runner's calls to the operating system. */
#ifndef JM_CLI_RUNNER_SYSTEM_H
#define JM_CLI_RUNNER_SYSTEM_H

#include <stdint.h>

#include "cli/runner.h"

/* Opens `nothing` and `output`. False sets errno. */
bool cli_runner_open_streams(struct cli_runner *runner);

/* Returns at a signal, at the command's end, at output, or after that long. True if there is output. */
bool cli_runner_await(struct cli_runner *runner, int64_t wait_ms);

/* Never waits. One read empties the pipe. */
enum { CLI_PIPE_BYTES = 65536 };
size_t cli_runner_read(struct cli_runner *runner, char bytes[CLI_PIPE_BYTES]);

/* Acts on the signals that came between commands. */
void cli_runner_take_signals(struct cli_runner *runner);

#endif
