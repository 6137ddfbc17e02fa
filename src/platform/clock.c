#include "platform/clock.h"

#include <errno.h>
#include <time.h>

#include "base/units.h"

static int64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * JM_S + now.tv_nsec;
}

/* Losing the CPU between two clock reads would pass for an offset, so such a try is repeated. */
static int64_t offset_of(clockid_t clock) {
    int64_t offset_ns = 0;
    for (int attempt = 0; attempt < 5; attempt++) {
        const int64_t before_ns = jm_now_ns();
        offset_ns = read_clock(clock) - before_ns;
        if (jm_now_ns() - before_ns < 20 * JM_US) {
            break;
        }
    }
    return offset_ns;
}

int64_t jm_now_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t jm_unix_offset_ns(void) {
    return offset_of(CLOCK_REALTIME);
}

int64_t jm_suspended_ns(void) {
    return offset_of(CLOCK_BOOTTIME);
}

void jm_sleep_until(int64_t instant_ns) {
    const struct timespec until = {.tv_sec = instant_ns / JM_S, .tv_nsec = instant_ns % JM_S};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}
