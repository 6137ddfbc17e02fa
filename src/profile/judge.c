#include "profile/judge.h"

#include <math.h>

static const double STANDARD_ERRORS = 2;

static double per_iteration_j(const struct jm_trial *trial) {
    return trial->energy_j / trial->iterations;
}

static void take_means(struct jm_entry *entry, const struct jm_trial *trials) {
    const double count = (double)entry->trial_count;
    struct jm_trial *mean = &entry->mean;
    mean->is_measured = true;
    for (const struct jm_trial *trial = trials; trial < trials + entry->trial_count; trial++) {
        entry->mean_j += per_iteration_j(trial) / count;
        mean->energy_j += trial->energy_j / count;
        mean->time_s += trial->time_s / count;
        mean->iterations += trial->iterations / count;
        mean->before_c += trial->before_c / count;
        mean->after_c += trial->after_c / count;
        mean->cooled_s += trial->cooled_s / count;
        mean->is_measured &= trial->is_measured && trial->energy_j > 0;
    }
}

static void take_spread_and_drift(struct jm_entry *entry, const struct jm_trial *trials) {
    const double count = (double)entry->trial_count;
    double squares = 0;
    double products = 0;
    double place_squares = 0;
    for (size_t i = 0; i < entry->trial_count; i++) {
        const double place = (double)i - (count - 1) / 2;
        const double deviation_j = per_iteration_j(&trials[i]) - entry->mean_j;
        squares += deviation_j * deviation_j;
        products += place * deviation_j;
        place_squares += place * place;
    }
    entry->std_j = sqrt(squares / fmax(count - 1, 1));
    entry->mean_err = count > 1 ? STANDARD_ERRORS * entry->std_j / sqrt(count) / entry->mean_j : NAN;
    if (count > 2) {
        const double slope_j = products / place_squares;
        const double residual_var = fmax(squares - slope_j * products, 0) / (count - 2);
        entry->drift = slope_j * (count - 1) / entry->mean_j;
        entry->drift_err = STANDARD_ERRORS * sqrt(residual_var / place_squares) * (count - 1) / entry->mean_j;
    }
}

struct jm_entry jm_entry_of(struct jm_setting setting, const struct jm_trial *trials, size_t first,
                            size_t count) {
    struct jm_entry entry = {setting, first, count, .drift = NAN, .drift_err = NAN};
    take_means(&entry, trials + first);
    take_spread_and_drift(&entry, trials + first);
    return entry;
}

double jm_entry_allowed_std_j(const struct jm_entry *entry, const struct jm_thresholds *thresholds) {
    return isnan(thresholds->relative_std) ? thresholds->std_j : thresholds->relative_std * entry->mean_j;
}

bool jm_entry_drifts(const struct jm_entry *entry, double share) {
    return fabs(entry->drift) > fmax(share, entry->drift_err);
}

static enum jm_verdict_of_trials verdict_of(const struct jm_entry *entry, double allowed_bias) {
    if (!entry->mean.is_measured) {
        return JM_TRIALS_UNMEASURED;
    }
    if (entry->trial_count < 2) {
        return JM_TRIALS_TOO_FEW;
    }
    if (!entry->is_valid) {
        return JM_TRIALS_SCATTERED;
    }
    if (fabs(entry->bias) > allowed_bias) {
        return JM_TRIALS_BIASED;
    }
    if (jm_entry_drifts(entry, allowed_bias)) {
        return JM_TRIALS_DRIFTING;
    }
    return isnan(entry->bias) ? JM_TRIALS_UNCHECKED : JM_TRIALS_STABLE;
}

void jm_entry_judge(struct jm_entry *entry, const struct jm_entry *reference,
                    const struct jm_thresholds *thresholds) {
    entry->is_valid = entry->mean.is_measured && entry->std_j < jm_entry_allowed_std_j(entry, thresholds);
    entry->bias = entry->bias_err = NAN;
    if (entry->mean.is_measured && reference != NULL && reference->mean.is_measured) {
        entry->bias = entry->mean_j / reference->mean_j - 1;
        entry->bias_err = entry == reference ? 0 : hypot(entry->mean_err, reference->mean_err);
    }
    entry->verdict = verdict_of(entry, thresholds->bias);
}
