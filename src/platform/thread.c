#include "platform/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/units.h"
#include "platform/clock.h"

static atomic_uint generation;

void jm_monitor_init(struct jm_monitor *monitor) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&monitor->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&monitor->mutex, NULL);
}

void jm_monitor_destroy(struct jm_monitor *monitor) {
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->mutex);
}

bool jm_wait_until(struct jm_monitor *monitor, int64_t instant_ns) {
#ifdef __APPLE__
    const int64_t left_ns = jm_min_ns(instant_ns - jm_now_ns(), 3600 * JM_S);
    const struct timespec left = {.tv_sec = left_ns / JM_S, .tv_nsec = left_ns % JM_S};
    if (left_ns > 0) {
        pthread_cond_timedwait_relative_np(&monitor->changed, &monitor->mutex, &left);
    }
    return jm_now_ns() < instant_ns;
#else
    const struct timespec until = {.tv_sec = instant_ns / JM_S, .tv_nsec = instant_ns % JM_S};
    /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp): callers loop */
    return pthread_cond_timedwait(&monitor->changed, &monitor->mutex, &until) != ETIMEDOUT;
#endif
}

bool jm_thread_start(void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
#ifdef __APPLE__
    pthread_attr_setstacksize(&attributes, JM_STACK_BYTES);
#endif
    const bool started = pthread_create(&thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_detach(thread);
    }
    return started;
}

static void count_fork(void) {
    atomic_fetch_add_explicit(&generation, 1, memory_order_relaxed);
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
    count_fork();
}

unsigned jm_process_generation(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (atomic_load_explicit(&generation, memory_order_relaxed) == 0) {
        pthread_once(&once, watch_forks);
    }
    return atomic_load_explicit(&generation, memory_order_relaxed);
}
