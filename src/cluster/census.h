/* Who took part in a job, and who should have. */
#ifndef JM_CLUSTER_CENSUS_H
#define JM_CLUSTER_CENSUS_H

#include "cluster/part.h"

/* False, with a sentence in jm_last_error(), if the parts are of different jobs. */
bool cluster_check_one_job(const cluster_parts *parts);

/* Sets missing_nodes and missing_ranks, and partial if there are any; warns of those, and of parts that may
 * not belong together. */
void cluster_take_census(const cluster_parts *parts, json_t *merged);

#endif
