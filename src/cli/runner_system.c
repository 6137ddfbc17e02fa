#include "cli/runner_system.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/signals.h"
#include "cli/witness.h"

bool cli_runner_open_streams(struct cli_runner *runner) {
    runner->nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (runner->nothing < 0 || pipe2(runner->output, O_CLOEXEC) != 0) {
        return false;
    }
    fcntl(runner->output[0], F_SETFL, O_NONBLOCK);
    /* A command that runs as sudo's caller may open the pipe again, as /dev/stderr. */
    fchmod(runner->output[1], 0622);
    return true;
}

bool cli_runner_await(struct cli_runner *runner, int64_t wait_ms) {
    struct pollfd sources[] = {{.fd = cli_signals_descriptor(), .events = POLLIN},
                               {.fd = runner->output[0], .events = POLLIN}};
    return poll(sources, JM_COUNT_OF(sources), (int)wait_ms) > 0 && sources[1].revents;
}

size_t cli_runner_read(struct cli_runner *runner, char bytes[CLI_PIPE_BYTES]) {
    const ssize_t length = read(runner->output[0], bytes, CLI_PIPE_BYTES);
    return length > 0 ? (size_t)length : 0;
}

void cli_runner_take_signals(struct cli_runner *runner) {
    struct cli_signal event;
    while (cli_signals_next(&event)) {
        if (cli_signal_asks_to_end(event.number)) {
            runner->interrupted_by = event.number;
        } else if (event.number != SIGCHLD) {
            cli_witness_saw(event);
        }
        if (event.number == SIGTSTP && !cli_signal_was_ignored(SIGTSTP)) {
            cli_progress_clear(&runner->progress);
            cli_signals_suspend();
        }
    }
}
