/* This process's living descendants, from libproc. */
#include "meters/descendants.h"

#include <errno.h>
#include <libproc.h>
#include <mach/mach_time.h>
#include <unistd.h>

enum { MOST_CHILDREN = 4096 };

void jm_descendants_open(struct jm_descendants *tree) {
    *tree = (struct jm_descendants){.self = getpid(), .same_pids = true, .tick_ns = 1000};
}

void jm_descendants_close(struct jm_descendants *tree) {
    jm_array_free(&tree->list);
}

/* A tick is a nanosecond on Intel only. */
static int64_t ticks_ns(uint64_t ticks) {
    mach_timebase_info_data_t base = {1, 1};
    mach_timebase_info(&base);
    return (int64_t)(ticks * base.numer / base.denom);
}

static bool read_times(struct jm_descendant *process) {
    struct rusage_info_v1 usage;
    if (proc_pid_rusage(process->pid, RUSAGE_INFO_V1, (rusage_info_t *)&usage) != 0) {
        return false;
    }
    process->own_ns = ticks_ns(usage.ri_user_time + usage.ri_system_time);
    process->reaped_ns = ticks_ns(usage.ri_child_user_time + usage.ri_child_system_time);
    return true;
}

static bool add_children(struct jm_descendants *tree, pid_t parent) {
    pid_t children[MOST_CHILDREN];
    const int bytes = proc_listpids(PROC_PPID_ONLY, (uint32_t)parent, children, sizeof children);
    for (int i = 0; i < bytes / (int)sizeof *children; i++) {
        struct jm_descendant child = {.pid = children[i]};
        if (child.pid > 0 && read_times(&child) && !jm_array_push(&tree->list, child)) {
            errno = ENOMEM;
            return false;
        }
    }
    return true;
}

bool jm_descendants_walk(struct jm_descendants *tree) {
    tree->list.count = 0;
    bool walked = add_children(tree, tree->self);
    for (size_t i = 0; walked && i < tree->list.count; i++) {
        walked = add_children(tree, tree->list.at[i].pid);
    }
    return walked;
}

/* A child that was reaped since the walk is still listed, and must not count in its parent too. */
void jm_descendants_refresh(struct jm_descendants *tree) {
    for (size_t i = 0; i < tree->list.count; i++) {
        struct jm_descendant now = tree->list.at[i];
        read_times(&now);
        tree->list.at[i].own_ns = now.own_ns;
    }
}
