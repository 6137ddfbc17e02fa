/* The file in which the ranks on one node leave their results for each other. No rank waits for another to
 * end, and one that is killed leaves nothing that would mislead the rest. */
#ifndef JM_CLUSTER_ROLL_H
#define JM_CLUSTER_ROLL_H

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed. */
struct cluster_roll {
    bool is_open;
    int descriptor, rank;
    char path[PATH_MAX];
};

bool cluster_roll_join(struct cluster_roll *roll, uint64_t key, int rank);

/* A rank of another number is there now. */
bool cluster_roll_has_company(const struct cluster_roll *roll);

/* Gives the entries so far, and keeps other ranks out until this one leaves. NULL on failure. */
json_t *cluster_roll_take(struct cluster_roll *roll);
bool cluster_roll_append(const struct cluster_roll *roll, const json_t *entry);

/* The last to leave removes the file. */
void cluster_roll_leave(struct cluster_roll *roll);

#endif
