/* The text of /proc's files. */
#ifndef JM_JOBS_PROCFS_H
#define JM_JOBS_PROCFS_H

#include "jobs/processes.h"

/* Sets the members that /proc/PID/stat holds. False, with none set, if it is not whole. */
bool jm_parse_process_stat(const char *text, struct jm_process *process);

/* The ticks that all CPUs have worked, from /proc/stat; else 0. */
int64_t jm_machine_busy_ticks(void);

/* From /proc/loadavg. It changes whenever a task starts or ends. */
struct jm_census jm_read_census(void);

/* What procfs says of this process: its number there or 0, and whether system calls take the same numbers. */
int32_t jm_own_number(int procfs, bool *is_ours);

/* 0 if text is no process number. */
int32_t jm_parse_pid(const char *text);

#endif
