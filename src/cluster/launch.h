/* This process's place in a job, from what Slurm, torchrun and mpirun put in the environment. */
#ifndef JM_CLUSTER_LAUNCH_H
#define JM_CLUSTER_LAUNCH_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum { CLUSTER_MOST_RANKS = 1 << 24 };

/* Texts are "" and numbers -1 where the environment does not say. */
struct cluster_launch {
    const char *job, *step, *node_list; /* Slurm's */
    const char *launcher;               /* that gave the rank: "slurm", "torch" or "mpi" */
    const char *id;                     /* of one torchrun or mpirun */
    int rank, ranks;
    bool may_have_peers; /* on any node */
    bool has_local_peers;
    uint64_t key; /* the same for ranks that were started together on this node */
};

struct cluster_launch cluster_launch_here(void);

/* Slurm's name for this node, else the host name. */
const char *cluster_node_name(char *buffer, size_t size);

/* A result's "cluster". */
json_t *cluster_launch_json(const struct cluster_launch *launch);

#endif
