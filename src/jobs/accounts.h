/* Pays each interval's energy to those who claim it. Whatever the timeline adds to a device's total is paid
 * to somebody, once, so that the jobs and system add up to that total. */
#ifndef JM_JOBS_ACCOUNTS_H
#define JM_JOBS_ACCOUNTS_H

#include "jobs/claims.h"

struct jm_account {
    size_t meter, device;
    bool is_gpu;
    double base_j; /* the total at the cut */
    double paid_j;
    double unpaid_s; /* the time for which the meter has yet to answer */
    /* For the interval being paid: */
    double total_j;
    struct jm_tally tally;
};

struct jm_accounts {
    jm_session *session;
    struct jm_register *jobs;
    JM_ARRAY(struct jm_account) devices;
    int64_t interval_ns, cut_ns;
};

/* Opens one for each counted meter, as of cut_ns. */
jm_status jm_accounts_open(struct jm_accounts *accounts, jm_session *session, struct jm_register *jobs,
                           int64_t interval_ns);

/* Pays the interval, and adds it to the coverage of its jobs. False, unless forced, while the meters may yet
 * cover it. Intervals come in order. */
bool jm_accounts_pay(struct jm_accounts *accounts, const struct jm_interval *interval, bool is_forced);

#endif
