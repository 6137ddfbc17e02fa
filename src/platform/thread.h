#ifndef JM_PLATFORM_THREAD_H
#define JM_PLATFORM_THREAD_H

#include <stdbool.h>
#include <stdint.h>

/* What Linux gives a thread; the other systems give far less unless asked. */
enum { JM_STACK_BYTES = 8 << 20 };

#ifdef _WIN32
#include "platform/windows/monitor.h"
#else
#include <pthread.h>

/* A lock, and a way to wait for what it guards to change. */
struct jm_monitor {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
};

static inline void jm_lock(struct jm_monitor *monitor) {
    pthread_mutex_lock(&monitor->mutex);
}

static inline bool jm_try_lock(struct jm_monitor *monitor) {
    return pthread_mutex_trylock(&monitor->mutex) == 0;
}

static inline void jm_unlock(struct jm_monitor *monitor) {
    pthread_mutex_unlock(&monitor->mutex);
}

static inline void jm_wake_all(struct jm_monitor *monitor) {
    pthread_cond_broadcast(&monitor->changed);
}
#endif

void jm_monitor_init(struct jm_monitor *monitor);
void jm_monitor_destroy(struct jm_monitor *monitor);

/* With the lock held. It may return early; false once the instant has passed. */
bool jm_wait_until(struct jm_monitor *monitor, int64_t instant_ns);

/* The thread takes no signals, which belong to the measured program. Nobody joins it, since a driver call
 * may never return: it tells its end through a monitor. */
bool jm_thread_start(void *(*run)(void *), void *argument);

/* Differs in a forked child from its parent's, at the cost of one load. */
unsigned jm_process_generation(void);

#endif
