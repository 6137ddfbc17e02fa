#include "platform/clock.h"

#include <time.h>

#include "platform/offset.h"

static int64_t unix_ns(void) {
    return (int64_t)clock_gettime_nsec_np(CLOCK_REALTIME);
}

static int64_t since_boot_ns(void) {
    return (int64_t)clock_gettime_nsec_np(CLOCK_MONOTONIC_RAW);
}

/* CLOCK_MONOTONIC would run on while the machine sleeps. */
int64_t jm_now_ns(void) {
    return (int64_t)clock_gettime_nsec_np(CLOCK_UPTIME_RAW);
}

int64_t jm_unix_offset_ns(void) {
    return jm_offset_of(unix_ns);
}

int64_t jm_suspended_ns(void) {
    return jm_offset_of(since_boot_ns);
}

void jm_sleep_until(int64_t instant_ns) {
    for (int64_t left_ns = 0; (left_ns = instant_ns - jm_now_ns()) > 0;) {
        nanosleep(&(struct timespec){.tv_sec = left_ns / JM_S, .tv_nsec = left_ns % JM_S}, NULL);
    }
}
