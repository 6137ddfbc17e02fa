#include "cli/child.h"

#include "base/units.h"
#include "cli/signals.h"
#include "platform/windows/cli/command_line.h"
#include "platform/windows/cli/events.h"

/* Of the one command that runs. Its job holds all that it starts; without one it runs all the same. */
static HANDLE process, job;
static int64_t ended_cpu_ns;

void cli_children_prepare(char **process_argv) {
    (void)process_argv;
}

bool cli_children_catch_signals(void) {
    return cli_interrupts_catch();
}

HANDLE cli_child_process(void) {
    return process;
}

static void tie_job_to_us(bool is_tied) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK |
                                                       (is_tied ? JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE : 0)};
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
}

static HANDLE stream_for(const struct cli_child_setup *setup, int stream) {
    const HANDLE handle =
        jm_handle_of(setup != NULL && setup->streams[stream] >= 0 ? setup->streams[stream] : stream);
    SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return handle;
}

int cli_child_spawn(struct cli_child *child, const struct cli_program *program,
                    const struct cli_child_setup *setup) {
    struct cli_command_line line;
    const int error = cli_command_line_make(&line, program);
    if (error != 0) {
        return cli_program_failed(program, error);
    }
    STARTUPINFOA start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = stream_for(setup, STDIN_FILENO),
                          .hStdOutput = stream_for(setup, STDOUT_FILENO),
                          .hStdError = stream_for(setup, STDERR_FILENO)};
    PROCESS_INFORMATION started;
    /* Suspended, so that it starts nothing before it is in the job. */
    if (!CreateProcessA(line.application, line.text, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL, &start,
                        &started)) {
        jm_windows_fail();
        return cli_program_failed(program, errno);
    }
    process = started.hProcess;
    job = CreateJobObjectW(NULL, NULL);
    tie_job_to_us(setup != NULL && setup->ends_with_us);
    AssignProcessToJobObject(job, process);
    ResumeThread(started.hThread);
    CloseHandle(started.hThread);
    *child = (struct cli_child){.pid = started.dwProcessId};
    return 0;
}

static void note_end(struct cli_child *child) {
    DWORD status = 0;
    int64_t cpu_ns = 0;
    GetExitCodeProcess(process, &status);
    child->ended = true;
    child->wait_status = (int)status;
    ended_cpu_ns += job != NULL && jm_job_cpu_ns(job, &cpu_ns) ? cpu_ns : 0;
    /* A server that it has left running is not ours to end. */
    tie_job_to_us(false);
    CloseHandle(job);
    CloseHandle(process);
    process = job = NULL;
}

bool cli_child_attend(struct cli_child *child) {
    if (!child->ended && WaitForSingleObject(process, 0) == WAIT_OBJECT_0) {
        note_end(child);
    }
    child->interrupted_by = cli_interrupted_by();
    return child->ended;
}

void cli_child_wait(struct cli_child *child) {
    while (!cli_child_attend(child)) {
        WaitForSingleObject(process, INFINITE);
    }
}

void cli_child_kill(const struct cli_child *child) {
    (void)child;
    TerminateJobObject(job, STATUS_CONTROL_C_EXIT);
    TerminateProcess(process, STATUS_CONTROL_C_EXIT);
}

/* A crash is an exit status here, such as 0xC0000005. */
int cli_child_signal(const struct cli_child *child) {
    (void)child;
    return 0;
}

double cli_children_cpu_s(void) {
    return jm_seconds(ended_cpu_ns);
}

int cli_child_exit_code(const struct cli_child *child) {
    return child->wait_status;
}

void cli_exit_like(const struct cli_child *child) {
    cli_exit(child->wait_status);
}
