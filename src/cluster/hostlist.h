/* Slurm's lists of nodes: "gpu[01-03,07],rack[1-2]n[1-4],login". */
#ifndef JM_CLUSTER_HOSTLIST_H
#define JM_CLUSTER_HOSTLIST_H

#include <jansson.h>
#include <stdbool.h>

enum { CLUSTER_MOST_NODES = 200000 };

/* Makes each name a key of the object. False for a malformed list, or one of over CLUSTER_MOST_NODES. */
bool cluster_expand_hostlist(const char *list, json_t *names);

#endif
