#include "cli/runner_system.h"

#include <inttypes.h>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/windows/cli/events.h"

/* Only a named pipe can be waited for together with something else: one read of it is always under way. */
static struct {
    HANDLE pipe;
    OVERLAPPED read;
    char bytes[CLI_PIPE_BYTES];
} output;

static bool start_read(void) {
    return ReadFile(output.pipe, output.bytes, sizeof output.bytes, NULL, &output.read) ||
           GetLastError() == ERROR_IO_PENDING;
}

bool cli_runner_open_streams(struct cli_runner *runner) {
    char name[96];
    jm_format_text(name, sizeof name, "\\\\.\\pipe\\joulemark-%d-%" PRId64, getpid(), jm_now_ns());
    output.read.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    output.pipe =
        CreateNamedPipeA(name, PIPE_ACCESS_INBOUND | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                         PIPE_REJECT_REMOTE_CLIENTS, 1, 0, CLI_PIPE_BYTES, 0, NULL);
    const HANDLE their_end =
        CreateFileA(name, GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0, NULL, OPEN_EXISTING, 0, NULL);
    if (output.read.hEvent == NULL || output.pipe == INVALID_HANDLE_VALUE ||
        their_end == INVALID_HANDLE_VALUE || !start_read()) {
        jm_windows_fail();
        return false;
    }
    runner->output[1] = _open_osfhandle((intptr_t)their_end, O_WRONLY | O_CLOEXEC);
    runner->nothing = open("NUL", O_RDWR | O_CLOEXEC);
    return runner->output[1] >= 0 && runner->nothing >= 0;
}

bool cli_runner_await(struct cli_runner *runner, int64_t wait_ms) {
    (void)runner;
    const HANDLE sources[] = {output.read.hEvent, cli_interrupt_event(), cli_child_process()};
    return WaitForMultipleObjects(sources[2] != NULL ? 3 : 2, sources, FALSE, (DWORD)wait_ms) ==
           WAIT_OBJECT_0;
}

size_t cli_runner_read(struct cli_runner *runner, char bytes[CLI_PIPE_BYTES]) {
    (void)runner;
    DWORD length = 0;
    if (!GetOverlappedResult(output.pipe, &output.read, &length, FALSE)) {
        return 0;
    }
    memcpy(bytes, output.bytes, length);
    start_read();
    return length;
}

void cli_runner_take_signals(struct cli_runner *runner) {
    runner->interrupted_by = cli_interrupted_by();
}
