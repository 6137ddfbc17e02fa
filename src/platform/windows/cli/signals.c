#include "cli/signals.h"

#include <signal.h>
#include <stdatomic.h>

#include "cli/console.h"
#include "cli/witness.h"
#include "platform/windows/cli/events.h"

static HANDLE interrupt;
static atomic_int interrupted_by;

/* A write to a closed pipe fails by itself, and a child inherits what we did. */
void cli_signals_start(void) {
}

/* The console tells every process on it, so nothing is passed on, and no witness is needed. */
void cli_witness_stop(void) {
}

static BOOL WINAPI note_interrupt(DWORD kind) {
    if (kind != CTRL_C_EVENT && kind != CTRL_BREAK_EVENT) {
        return FALSE;
    }
    interrupted_by = SIGINT;
    return SetEvent(interrupt);
}

bool cli_interrupts_catch(void) {
    return interrupt != NULL ||
           ((interrupt = CreateEventW(NULL, FALSE, FALSE, NULL)) != NULL &&
            SetConsoleCtrlHandler(note_interrupt, TRUE)) ||
           cli_refuse("cannot watch for Ctrl-C: Windows error %lu", GetLastError());
}

HANDLE cli_interrupt_event(void) {
    return interrupt;
}

int cli_interrupted_by(void) {
    return interrupted_by;
}

void cli_die_by(int number) {
    (void)number;
    cli_exit((int)STATUS_CONTROL_C_EXIT);
}

/* ExitProcess() would call the driver's library, in which a thread may hang. */
void cli_exit(int status) {
    TerminateProcess(GetCurrentProcess(), (UINT)status);
    _exit(status);
}
