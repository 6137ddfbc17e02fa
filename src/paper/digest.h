/* What a report needs of any number of runs, gathered in one pass. Estimates are never added to measurements,
 * except where one run holds both: that run then counts as an estimate wherever it is not split. */
#ifndef JM_PAPER_DIGEST_H
#define JM_PAPER_DIGEST_H

#include <jansson.h>
#include <stdbool.h>

#include "base/array.h"

#define DIGEST_LEAST_COVERAGE 0.95

/* Something that runs have in common, and its sums. */
struct digest_group {
    char *name;
    bool is_estimate;
    size_t number; /* in order of appearance; it outlasts sorting */
    double count, duration_s;
    double energy_j;    /* NAN while nothing has given one */
    double estimated_j; /* the part of it */
    /* Meters err independently, so their variances add. Estimates share one model, so their errors add. */
    double variance, estimate_err_j;
    char *remark; /* the latest */
};

struct digest_groups {
    JM_ARRAY(struct digest_group) all; /* once finished: the most energy first */
    json_t *places[2];                 /* by is_estimate, then by name */
};

/* One run. */
struct digest_point {
    double energy_j, err_j, duration_s, share;
    size_t name; /* its group's number */
};

/* The measured or the estimated part of all runs. */
struct digest_part {
    double runs, energy_j, err; /* err is a variance for the measured part */
    double co2_g, cost;
};

struct digest {
    JM_ARRAY(struct digest_point) points;
    struct digest_part parts[2]; /* by is_estimate */
    double first_at, last_at, duration_s, least_coverage;
    double co2_runs, cost_runs, coverage_runs, low_coverage_runs, partial_runs, failed_runs, empty_runs;
    double phases_only_runs; /* among the empty ones */
    double overlapping_runs, rank_runs;
    struct digest_groups names, phases, devices, attributions;
    struct digest_groups warnings, hosts, hardware, versions, methods, co2_bases, pues;
    json_t *busy_until; /* by host and meter */
    json_t *latest;     /* the last few runs, the oldest first */
    bool is_incomplete; /* memory ran short */
};

/* Start from a zeroed one. Runs come in the order of their starts. It suits jm_store_visit(). */
bool digest_add(void *digest, json_t *run);
void digest_finish(struct digest *digest);
void digest_free(struct digest *digest);

/* How much of a run, or of a phase's summary, is an estimate. Where that is not known, all of a mixed one. */
double digest_share_of(const json_t *result);

double digest_group_err_j(const struct digest_group *group);
double digest_group_share(const struct digest_group *group);

#endif
