/* One saved result, as a part of a job: what its rank saw, before any sharing out. */
#ifndef JM_CLUSTER_PART_H
#define JM_CLUSTER_PART_H

#include "base/array.h"
#include "report/fields.h"

/* One meter over the part's stretch. Figures are NAN where the result has none. */
struct cluster_reading {
    const char *id, *name, *kind, *covers;
    bool is_estimate;
    double from_s, duration_s; /* Unix time */
    double energy_j, err_j, peak_w;
    const json_t *shape; /* relative power in equal bins, or NULL */
    const json_t *meter; /* NULL where the result lists no meters */
};

/* Its texts belong to `result`, of which it holds a reference. */
struct cluster_part {
    json_t *result;
    const json_t *cluster, *whole;
    const char *origin, *host;
    double from_s, duration_s;
    JM_ARRAY(struct cluster_reading) readings;
};

typedef JM_ARRAY(struct cluster_part) cluster_parts;

/* Adds a result, or each of those in a file that ranks share. `origin` must outlive the parts. False comes
 * with a sentence in jm_last_error(). */
bool cluster_parts_add(cluster_parts *parts, json_t *result, const char *origin);

void cluster_parts_free(cluster_parts *parts);

#endif
