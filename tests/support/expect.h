#ifndef JM_TESTS_EXPECT_H
#define JM_TESTS_EXPECT_H

#include <math.h>

#include "support/scratch.h"

#define expect_between(value, low, high) expect_between_at(value, low, high, #value, __LINE__)
#define expect_near(value, wanted, share)                                                                    \
    expect_between(value, (wanted) * (1 - (share)), (wanted) * (1 + (share)))

static inline void expect_between_at(double value, double low, double high, const char *what, int line) {
    if (!(value >= low && value <= high)) {
        fail_msg("line %d: %s is %.9g, not from %.9g to %.9g", line, what, value, low, high);
    }
}

#endif
