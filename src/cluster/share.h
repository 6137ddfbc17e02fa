/* Turns a rank's result into its share of the job, so that the ranks' figures add up. */
#ifndef JM_CLUSTER_SHARE_H
#define JM_CLUSTER_SHARE_H

#include "cluster/launch.h"
#include "cluster/part.h"

/* Adds "cluster". With a trace, it keeps all that the rank saw, and when, as "whole". */
void cluster_describe(json_t *result, const struct cluster_launch *launch, const json_t *trace);

/* Takes out of the last part's result whatever the parts before it have counted. It needs its "whole". False
 * when memory is short, and then nothing has changed. */
bool cluster_share(const cluster_parts *parts);

#endif
