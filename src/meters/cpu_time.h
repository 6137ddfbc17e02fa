/* The CPU time of this process's descendants, living or ended. */
#ifndef JM_METERS_CPU_TIME_H
#define JM_METERS_CPU_TIME_H

#include <stdbool.h>
#include <stdint.h>

struct jm_cpu_time;

/* NULL when memory is short. */
struct jm_cpu_time *jm_cpu_time_open(void);
void jm_cpu_time_close(struct jm_cpu_time *account);

/* It never falls. with_self adds this process's own. False sets errno. */
bool jm_cpu_time_read(struct jm_cpu_time *account, bool with_self, int64_t *used_ns);

/* Hardware threads; at least 1. */
long jm_cpu_count(void);

#endif
