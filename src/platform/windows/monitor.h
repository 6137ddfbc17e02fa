/* The part of platform/thread.h that differs on Windows. */
#ifndef JM_PLATFORM_WINDOWS_MONITOR_H
#define JM_PLATFORM_WINDOWS_MONITOR_H

#include <stdbool.h>

struct jm_waiter;

struct jm_monitor {
    void *lock, *list_lock; /* each an SRWLOCK */
    struct jm_waiter *waiters;
};

void jm_lock(struct jm_monitor *monitor);
bool jm_try_lock(struct jm_monitor *monitor);
void jm_unlock(struct jm_monitor *monitor);
void jm_wake_all(struct jm_monitor *monitor);

#endif
