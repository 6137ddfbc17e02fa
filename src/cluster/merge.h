/* One result for a job, from those of its ranks. */
#ifndef JM_CLUSTER_MERGE_H
#define JM_CLUSTER_MERGE_H

#include "cluster/part.h"

/* Sorts the parts, of which there is one at least, and drops copies. NULL when memory is short. */
json_t *cluster_merge(cluster_parts *parts);

/* A meter's name as its node knows it. */
json_t *cluster_device_name(const json_t *meter);

#endif
