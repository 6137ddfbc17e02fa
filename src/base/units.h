#ifndef JM_BASE_UNITS_H
#define JM_BASE_UNITS_H

#include <stdint.h>

/* Instants and durations are int64_t nanoseconds. */
#define JM_US INT64_C(1000)
#define JM_MS INT64_C(1000000)
#define JM_S INT64_C(1000000000)

/* Beyond any instant, with room to add and subtract. */
#define JM_NEVER (INT64_MAX / 4)

static inline double jm_seconds(int64_t ns) {
    return (double)ns / 1e9;
}

static inline int64_t jm_nanoseconds(double seconds) {
    return (int64_t)(seconds * 1e9 + (seconds < 0 ? -0.5 : 0.5));
}

static inline int64_t jm_min_ns(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t jm_max_ns(int64_t a, int64_t b) {
    return a > b ? a : b;
}

#endif
