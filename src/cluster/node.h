/* Merges the parts that ran on one node. */
#ifndef JM_CLUSTER_NODE_H
#define JM_CLUSTER_NODE_H

#include "cluster/totals.h"

/* Adds the node to the nodes, meters and devices of `merged`, and to the job's totals. Earlier parts are
 * preferred where two saw the same. False when memory is short. */
bool cluster_merge_node(const struct cluster_part *parts, size_t count, json_t *merged,
                        struct cluster_totals *job);

/* Sets started_at and duration_s: the time in which any part ran. Gives the time between them that is left
 * out, or NAN when memory is short. */
double cluster_set_stretch(json_t *result, const struct cluster_part *parts, size_t count);

#endif
