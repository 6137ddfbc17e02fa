/* What repeated trials of one setting say: their spread, their drift, and their bias against a reference. */
#ifndef JM_PROFILE_JUDGE_H
#define JM_PROFILE_JUDGE_H

#include <stdbool.h>
#include <stddef.h>

struct jm_setting {
    double window_s, cooldown_s;
};

/* One measured window. What was not read is NAN. */
struct jm_trial {
    double energy_j, time_s, iterations;
    double before_c, after_c;
    bool is_measured; /* in full, and by meters alone */
    double cooled_s;  /* how long the cooldown really was */
};

struct jm_thresholds {
    double std_j;        /* of energy per iteration */
    double relative_std; /* the same as a share of the mean; unless it is NAN, it replaces std_j */
    double bias;         /* a share too, and also the most that trials may drift */
};

/* Of several objections, the first in this list is given. */
enum jm_verdict_of_trials {
    JM_TRIALS_UNMEASURED,
    JM_TRIALS_TOO_FEW,
    JM_TRIALS_SCATTERED,
    JM_TRIALS_BIASED,
    JM_TRIALS_DRIFTING,
    JM_TRIALS_UNCHECKED, /* there is no reference to hold them against */
    JM_TRIALS_STABLE
};

struct jm_entry {
    struct jm_setting setting;
    size_t first_trial, trial_count;
    struct jm_trial mean;
    double mean_j, std_j; /* per iteration */
    bool is_valid;        /* by spread alone */
    /* Shares of the mean. Each error is two standard errors. */
    double mean_err;
    double drift, drift_err; /* from the first trial to the last, along a fitted line; NAN for under three */
    double bias, bias_err;   /* NAN without a reference */
    enum jm_verdict_of_trials verdict;
};

/* Sums up count trials, at least one, from trials[first] on. jm_entry_judge() completes it. */
struct jm_entry jm_entry_of(struct jm_setting setting, const struct jm_trial *trials, size_t first,
                            size_t count);

/* reference may be the entry itself, or NULL. */
void jm_entry_judge(struct jm_entry *entry, const struct jm_entry *reference,
                    const struct jm_thresholds *thresholds);

/* The standard deviation that the entry must stay below. */
double jm_entry_allowed_std_j(const struct jm_entry *entry, const struct jm_thresholds *thresholds);

/* By more than that share, and by more than chance explains. */
bool jm_entry_drifts(const struct jm_entry *entry, double share);

#endif
