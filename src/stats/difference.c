#include "stats/difference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats/quantile.h"

/* A p between this and JM_CONVINCING_P never ends a comparison early. */
#define CLEAR_P 0.01

/* The number of pairs whose ratio is at most this. Both sides are sorted, and the baseline is positive. */
static size_t ratios_up_to(struct jm_values baseline, struct jm_values other, double ratio) {
    size_t count = 0;
    for (size_t i = 0, within = 0; i < baseline.count; i++) {
        while (within < other.count && other.at[within] / baseline.at[i] <= ratio) {
            within++;
        }
        count += within;
    }
    return count;
}

/* The nth smallest ratio of all pairs, from 1. Bisection needs no list of the pairs, and ends on the ratio
 * itself, once its bounds are neighbouring numbers. */
static double nth_ratio(struct jm_values baseline, struct jm_values other, size_t nth) {
    double low = other.at[0] / baseline.at[baseline.count - 1];
    double high = other.at[other.count - 1] / baseline.at[0];
    if (ratios_up_to(baseline, other, low) >= nth) {
        return low;
    }
    for (;;) {
        const double middle = low + (high - low) / 2;
        if (!(middle > low && middle < high)) {
            return high;
        }
        *(ratios_up_to(baseline, other, middle) >= nth ? &high : &low) = middle;
    }
}

static void log_moments(struct jm_values sample, double *mean, double *variance_of_mean) {
    const double count = (double)sample.count;
    *mean = *variance_of_mean = 0;
    for (size_t i = 0; i < sample.count; i++) {
        *mean += log(sample.at[i]) / count;
    }
    for (size_t i = 0; i < sample.count; i++) {
        *variance_of_mean += pow(log(sample.at[i]) - *mean, 2) / (count * (count - 1));
    }
}

/* Student's interval on the logarithms, with the smaller side's degrees of freedom, which errs wide (Mickey
 * and Brown, 1966). Ranks fail only where a side has three values or fewer. */
static void small_interval(struct jm_values baseline, struct jm_values other, double ratios[2]) {
    const size_t fewest = baseline.count < other.count ? baseline.count : other.count;
    if (fewest < 2 || other.at[0] <= 0) {
        return;
    }
    double means[2];
    double variances[2];
    log_moments(baseline, &means[0], &variances[0]);
    log_moments(other, &means[1], &variances[1]);
    const double margin = (fewest == 2 ? 12.706 : 4.303) * sqrt(variances[0] + variances[1]);
    ratios[0] = exp(means[1] - means[0] - margin);
    ratios[1] = exp(means[1] - means[0] + margin);
}

/* The interval holds every factor by which `other` could be divided without the test rejecting (Moses,
 * 1965), and is stretched to the change itself should that lie outside. */
static void set_interval(struct jm_values baseline, struct jm_values other, size_t rejections,
                         struct jm_difference *change) {
    double ratios[2] = {NAN, NAN};
    if (baseline.at[0] <= 0 || other.at[0] < 0) {
        return;
    }
    if (rejections > 0) {
        ratios[0] = nth_ratio(baseline, other, rejections);
        ratios[1] = nth_ratio(baseline, other, baseline.count * other.count + 1 - rejections);
    } else {
        small_interval(baseline, other, ratios);
    }
    if (isfinite(ratios[0]) && isfinite(ratios[1])) {
        change->low_pct = fmin(100 * (ratios[0] - 1), change->pct);
        change->high_pct = fmax(100 * (ratios[1] - 1), change->pct);
    }
}

bool jm_difference_of(struct jm_values baseline, struct jm_values other, struct jm_difference *change) {
    *change = (struct jm_difference){NAN, NAN, NAN, NAN, false, true};
    if (baseline.count == 0 || other.count == 0) {
        return true;
    }
    struct jm_rank_test test;
    size_t rejections = 0;
    double *sorted = calloc(baseline.count + other.count, sizeof *sorted);
    if (sorted == NULL || !jm_rank_test(baseline, other, &test) ||
        !jm_rank_rejections(baseline.count, other.count, JM_CONVINCING_P, &rejections)) {
        free(sorted);
        return false;
    }
    baseline.at = memcpy(sorted, baseline.at, baseline.count * sizeof *sorted);
    other.at = memcpy(sorted + baseline.count, other.at, other.count * sizeof *sorted);
    const double from = jm_spread_of(sorted, baseline.count).median;
    const double to = jm_spread_of(sorted + baseline.count, other.count).median;
    change->p = test.p;
    change->is_too_few = rejections == 0;
    if (from > 0) {
        change->pct = 100 * (to / from - 1);
        change->is_convincing = test.p <= JM_CONVINCING_P && change->pct * test.direction > 0;
        set_interval(baseline, other, rejections, change);
    }
    free(sorted);
    return true;
}

static bool is_tight(const struct jm_difference *change, double half_width_pct) {
    return change->high_pct - change->low_pct <= 2 * half_width_pct;
}

/* Stopping at the first tight interval favours moments when the runs agree by luck, and those are the moments
 * of false claims and of intervals that miss. So the first two thirds of the runs must be enough by
 * themselves, and a borderline p buys more runs, until it is clear or gone. */
bool jm_may_stop(struct jm_values baseline, struct jm_values other, double half_width_pct, bool *may_stop) {
    const struct jm_values early_baseline = {baseline.at, baseline.count - baseline.count / 3};
    const struct jm_values early_other = {other.at, other.count - other.count / 3};
    struct jm_difference now, earlier;
    if (!jm_difference_of(baseline, other, &now) ||
        !jm_difference_of(early_baseline, early_other, &earlier)) {
        return false;
    }
    const bool is_borderline = now.p > CLEAR_P && now.p <= JM_CONVINCING_P;
    *may_stop = !earlier.is_too_few && !is_borderline && is_tight(&now, half_width_pct) &&
                is_tight(&earlier, half_width_pct);
    return true;
}
