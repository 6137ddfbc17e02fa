#include "stats/quantile.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double share) {
    const double place = share * (double)(count - 1);
    const size_t below = (size_t)place;
    const size_t above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (place - (double)below) * (sorted[above] - sorted[below]);
}

struct jm_spread jm_spread_of(double *values, size_t count) {
    if (count == 0) {
        return (struct jm_spread){NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    }
    qsort(values, count, sizeof *values, ascending);
    struct jm_spread of = {.min = values[0],
                           .q1 = quantile(values, count, 0.25),
                           .median = quantile(values, count, 0.5),
                           .q3 = quantile(values, count, 0.75),
                           .max = values[count - 1]};
    for (size_t i = 0; i < count; i++) {
        of.mean += values[i] / (double)count;
    }
    of.spread = of.median != 0 ? (of.q3 - of.q1) / of.median : NAN;
    return of;
}
