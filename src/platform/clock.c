#include "platform/clock.h"

#include <errno.h>
#include <time.h>

#include "platform/offset.h"

static int64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * JM_S + now.tv_nsec;
}

static int64_t unix_ns(void) {
    return read_clock(CLOCK_REALTIME);
}

static int64_t since_boot_ns(void) {
    return read_clock(CLOCK_BOOTTIME);
}

int64_t jm_now_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t jm_unix_offset_ns(void) {
    return jm_offset_of(unix_ns);
}

int64_t jm_suspended_ns(void) {
    return jm_offset_of(since_boot_ns);
}

void jm_sleep_until(int64_t instant_ns) {
    const struct timespec until = {.tv_sec = instant_ns / JM_S, .tv_nsec = instant_ns % JM_S};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}
