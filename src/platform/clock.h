#ifndef JM_PLATFORM_CLOCK_H
#define JM_PLATFORM_CLOCK_H

#include <stdint.h>

/* Monotonic, and still while the machine is suspended. Every instant inside joulemark is on this clock. */
int64_t jm_now_ns(void);

/* Add this to an instant to get Unix time. */
int64_t jm_unix_offset_ns(void);

/* How long the machine has been suspended since it started. */
int64_t jm_suspended_ns(void);

void jm_sleep_until(int64_t instant_ns);

#endif
