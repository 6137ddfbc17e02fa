#include "platform/thread.h"

#include <process.h>

#include "base/units.h"
#include "platform/clock.h"
#include "platform/windows/win32.h"

/* A condition variable times out on the system's 15.6 ms tick, which is too coarse to date a sensor's steps.
 * So each waiter has a fine timer, and waking it makes that due. */
struct jm_waiter {
    HANDLE timer;
    struct jm_waiter *next;
};

struct start {
    void *(*run)(void *);
    void *argument;
};

void jm_monitor_init(struct jm_monitor *monitor) {
    *monitor = (struct jm_monitor){0};
}

void jm_monitor_destroy(struct jm_monitor *monitor) {
    (void)monitor;
}

void jm_lock(struct jm_monitor *monitor) {
    AcquireSRWLockExclusive((SRWLOCK *)&monitor->lock);
}

bool jm_try_lock(struct jm_monitor *monitor) {
    return TryAcquireSRWLockExclusive((SRWLOCK *)&monitor->lock);
}

void jm_unlock(struct jm_monitor *monitor) {
    ReleaseSRWLockExclusive((SRWLOCK *)&monitor->lock);
}

void jm_wake_all(struct jm_monitor *monitor) {
    AcquireSRWLockExclusive((SRWLOCK *)&monitor->list_lock);
    for (const struct jm_waiter *waiter = monitor->waiters; waiter != NULL; waiter = waiter->next) {
        jm_timer_set(waiter->timer, 0);
    }
    ReleaseSRWLockExclusive((SRWLOCK *)&monitor->list_lock);
}

static void wait_on_timer(struct jm_monitor *monitor, HANDLE timer) {
    AcquireSRWLockExclusive((SRWLOCK *)&monitor->list_lock);
    struct jm_waiter waiter = {timer, monitor->waiters};
    monitor->waiters = &waiter;
    ReleaseSRWLockExclusive((SRWLOCK *)&monitor->list_lock);
    jm_unlock(monitor);
    WaitForSingleObject(timer, INFINITE);
    jm_lock(monitor);
    AcquireSRWLockExclusive((SRWLOCK *)&monitor->list_lock);
    struct jm_waiter **link = &monitor->waiters;
    while (*link != &waiter) {
        link = &(*link)->next;
    }
    *link = waiter.next;
    ReleaseSRWLockExclusive((SRWLOCK *)&monitor->list_lock);
}

bool jm_wait_until(struct jm_monitor *monitor, int64_t instant_ns) {
    const int64_t left_ns = instant_ns - jm_now_ns();
    if (left_ns <= 0) {
        return false;
    }
    const HANDLE timer = jm_timer_new();
    if (timer != NULL) {
        jm_timer_set(timer, jm_min_ns(left_ns, 3600 * JM_S));
        wait_on_timer(monitor, timer);
        CloseHandle(timer);
    } else {
        jm_unlock(monitor);
        Sleep(1);
        jm_lock(monitor);
    }
    return jm_now_ns() < instant_ns;
}

static unsigned __stdcall begin(void *argument) {
    const struct start start = *(struct start *)argument;
    free(argument);
    start.run(start.argument);
    return 0;
}

bool jm_thread_start(void *(*run)(void *), void *argument) {
    /* A thread that hangs in the driver outlives its session, so FreeLibrary() must leave its code. */
    static const char in_this_module = 0;
    HMODULE module = NULL;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                       &in_this_module, &module);
    struct start *start = malloc(sizeof *start);
    if (start == NULL) {
        return false;
    }
    *start = (struct start){run, argument};
    const uintptr_t thread =
        _beginthreadex(NULL, JM_STACK_BYTES, begin, start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (thread == 0) {
        free(start);
        return false;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): Windows gives the handle as a number */
    CloseHandle((HANDLE)thread);
    return true;
}

/* Nothing forks. */
unsigned jm_process_generation(void) {
    return 1;
}
