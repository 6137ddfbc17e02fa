/* This process's signals: what it inherited is kept for its children, and what it catches becomes events. */
#ifndef JM_CLI_SIGNALS_H
#define JM_CLI_SIGNALS_H

#include <stdbool.h>
#include <sys/types.h>

struct cli_signal {
    int number;
    pid_t sender; /* 0 for the kernel, as with a terminal's keys */
};

/* Notes what was inherited, and turns a closed pipe or a file size limit into a failed write. */
void cli_signals_start(void);

/* From now on these signals are events. False, with a message, on failure. */
bool cli_signals_catch(const int *numbers, size_t count);

/* Readable while an event waits. */
int cli_signals_descriptor(void);

/* False if no event waits. */
bool cli_signals_next(struct cli_signal *event);

bool cli_signal_was_ignored(int number);

/* A hang-up, interrupt, quit or termination that we were not started to ignore. */
bool cli_signal_asks_to_end(int number);

/* Gives the calling process what we inherited. Safe between vfork and exec. */
void cli_signals_restore(void);

/* Stops this process as Ctrl-Z would, and returns when it is continued. */
void cli_signals_suspend(void);

/* Dies by a signal, without a core dump. */
_Noreturn void cli_die_by(int number);

/* Exits without running exit handlers: a driver's may wait for a thread that hangs in it. */
_Noreturn void cli_exit(int status);

#endif
