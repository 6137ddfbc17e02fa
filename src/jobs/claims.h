/* Each job's share of each device in one interval, which is known before the energy is. */
#ifndef JM_JOBS_CLAIMS_H
#define JM_JOBS_CLAIMS_H

#include "jobs/cards.h"
#include "jobs/membership.h"
#include "timeline/tally.h"

/* As a claim's meter: every one that is no GPU. */
#define JM_ALL_BUT_GPUS SIZE_MAX

struct jm_claim {
    struct jm_job_record *job;
    size_t meter;
    double share;
    enum jm_attribution by;
    bool has_failed;      /* the card's users could not be listed */
    float least_busy_pct; /* a guess holds only if the card was that busy; else system has it. 0: it holds. */
    bool needs_busy_reading;
};

/* The claims on a meter add up to 1. */
struct jm_interval {
    int64_t tick;
    struct jm_span span;
    double ended_at;
    bool has_failed; /* /proc could not be read */
    JM_ARRAY(struct jm_claim) claims;
};

/* Before jm_membership_tally(): makes jobs of the card's users. */
void jm_enrol_users(struct jm_membership *membership, struct jm_job_card *card);

/* After it. cpu_s is what it returned. Where memory is short, system gets what is not claimed. */
void jm_claim_cpu(struct jm_interval *interval, const struct jm_membership *membership, double cpu_s);
void jm_claim_card(struct jm_interval *interval, const struct jm_membership *membership,
                   const struct jm_job_card *card, double cpu_s);

#endif
