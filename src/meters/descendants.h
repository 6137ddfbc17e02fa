/* This process's living descendants, from /proc. */
#ifndef JM_METERS_DESCENDANTS_H
#define JM_METERS_DESCENDANTS_H

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

struct jm_descendant {
    pid_t pid;
    int64_t own_ns, reaped_ns; /* CPU time: its own, and that of the children it has waited for */
};

struct jm_descendants {
    char root[PATH_MAX];
    pid_t self;      /* as root numbers it; 0 if root does not show this process */
    bool same_pids;  /* root is of our PID namespace, so its numbers work in system calls */
    bool has_lists;  /* the kernel lists each thread's children */
    int64_t tick_ns; /* the resolution of /proc's times */
    JM_ARRAY(struct jm_descendant) list;
};

void jm_descendants_open(struct jm_descendants *tree);
void jm_descendants_close(struct jm_descendants *tree);

/* Lists them anew. One that ends meanwhile may be missed, but none is counted twice. After a failure the
 * list is incomplete, and errno says why. */
bool jm_descendants_walk(struct jm_descendants *tree);

/* Brings the listed ones' own times up to date, with one system call each and no file. */
void jm_descendants_refresh(struct jm_descendants *tree);

static inline int64_t jm_descendants_cpu_ns(const struct jm_descendants *tree) {
    int64_t total_ns = 0;
    for (size_t i = 0; i < tree->list.count; i++) {
        total_ns += tree->list.at[i].own_ns + tree->list.at[i].reaped_ns;
    }
    return total_ns;
}

#endif
