/* Counts each instant of a device once, however many readings span it. */
#ifndef JM_CLUSTER_COVER_H
#define JM_CLUSTER_COVER_H

#include "cluster/part.h"

struct cluster_span {
    double from_s, to_s;
};

/* In order, and apart. */
typedef JM_ARRAY(struct cluster_span) cluster_cover;

/* Meters err independently. The estimates' model, and cuts through one job's readings, err the same way on
 * every device, so those errors add in full. */
struct cluster_amount {
    double energy_j, variance, common_err_j;
};

void cluster_amount_add(struct cluster_amount *sum, struct cluster_amount more);
double cluster_amount_err_j(struct cluster_amount amount);

/* False when memory is short. */
bool cluster_cover_add(cluster_cover *cover, double from_s, double duration_s);
double cluster_cover_seconds(const cluster_cover *cover);

/* The part of a reading that lies outside the cover. All of an estimate, which is of its own processes. */
struct cluster_amount cluster_uncovered(const cluster_cover *cover, const struct cluster_reading *reading);

/* A reading's "shape", from one series of a session's trace. */
json_t *cluster_shape(const json_t *trace, const json_t *series, double from_s, double duration_s);

#endif
