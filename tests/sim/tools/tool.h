/* What the simulator's commands share. */
#ifndef JM_SIM_TOOL_H
#define JM_SIM_TOOL_H

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "config.h"
#include "sim.h"

static inline void require(bool ok) {
    if (!ok) {
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, sim_error());
        exit(2);
    }
}

/* Unlike fail_with() alone, this visibly fails. */
#define refusal(...) (fail_with(__VA_ARGS__), false)

static inline double number_of(const char *what, const char *text, double low, double high) {
    double number = 0;
    require(parse_number(what, text, low, high, &number));
    return number;
}

static inline struct timespec timespec_of(int64_t duration_ns) {
    duration_ns = jm_max_ns(0, duration_ns);
    return (struct timespec){.tv_sec = duration_ns / JM_S, .tv_nsec = duration_ns % JM_S};
}

/* Background tools run until their standard input closes, so that none outlives its test. */
static inline bool wait_while_wanted(int64_t duration_ns) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    const struct timespec timeout = timespec_of(duration_ns);
    return ppoll(&input, 1, &timeout, NULL) <= 0;
}

static inline void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

#endif
