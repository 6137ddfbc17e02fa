/* What the command waits for, in place of signals. */
#ifndef JM_PLATFORM_WINDOWS_CLI_EVENTS_H
#define JM_PLATFORM_WINDOWS_CLI_EVENTS_H

#include "platform/windows/win32.h"

/* From now on Ctrl-C and Ctrl-Break set an event instead of ending us. False, with a message, on failure. */
bool cli_interrupts_catch(void);

/* It wakes one wait for each interrupt. */
HANDLE cli_interrupt_event(void);

/* SIGINT once there has been one, else 0. */
int cli_interrupted_by(void);

/* The command that runs, or NULL. */
HANDLE cli_child_process(void);

#endif
