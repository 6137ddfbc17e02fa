/* For each system's clock.c. */
#ifndef JM_PLATFORM_OFFSET_H
#define JM_PLATFORM_OFFSET_H

#include "base/units.h"
#include "platform/clock.h"

/* How far another clock is ahead of jm_now_ns(). Losing the CPU between two clock reads would pass for an
 * offset, so such a try is repeated. */
static inline int64_t jm_offset_of(int64_t (*other_ns)(void)) {
    int64_t offset_ns = 0;
    for (int attempt = 0; attempt < 5; attempt++) {
        const int64_t before_ns = jm_now_ns();
        offset_ns = other_ns() - before_ns;
        if (jm_now_ns() - before_ns < 20 * JM_US) {
            break;
        }
    }
    return offset_ns;
}

#endif
