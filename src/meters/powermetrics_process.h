/* Starts and ends powermetrics, which needs root. Nothing here asks for a password. */
#ifndef JM_METERS_POWERMETRICS_PROCESS_H
#define JM_METERS_POWERMETRICS_PROCESS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { JM_POWERMETRICS_PERIOD_MS = 100 };

struct jm_powermetrics_process {
    pid_t pid;
    int output, errors;
    bool is_under_sudo;
    char complaint[160]; /* the start of its stderr, or why it did not start */
};

/* Along PATH, but never in a relative folder: what is found may be run as root. */
bool jm_find_system_program(const char *name, char path[PATH_MAX]);

/* False leaves a complaint, and nothing to stop. */
bool jm_powermetrics_start(struct jm_powermetrics_process *process, const char *path);

/* Waits for output. Gives 0 if none has come by the instant, and -1 once no more will. */
ssize_t jm_powermetrics_read(struct jm_powermetrics_process *process, char *bytes, size_t room,
                             int64_t until_ns);

void jm_powermetrics_stop(struct jm_powermetrics_process *process);

/* After its output has ended: whether it was sudo that refused. */
bool jm_powermetrics_was_refused(const struct jm_powermetrics_process *process);

#endif
