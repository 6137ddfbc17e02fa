#include "meters/cpu_time.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "meters/descendants.h"
#include "platform/clock.h"

/* Linux hides some children from a plain wait. */
#ifdef __WALL
#define ANY_KIND __WALL
#else
#define ANY_KIND 0
#endif

/* Walks are this far apart at least, and take at most 1/200 of a core. */
#define SHORTEST_WALK_GAP_NS (20 * JM_MS)
enum { GAP_PER_WALK_COST = 200 };

struct jm_cpu_time {
    struct jm_descendants tree;
    int64_t next_walk_ns;
    int64_t reaped_ns;      /* of our own children, when the tree was walked */
    int64_t departed_ns;    /* of descendants that left the tree without being waited for */
    int64_t descendants_ns; /* the highest total so far */
};

static int64_t cpu_clock_ns(clockid_t clock) {
    struct timespec used = {0};
    clock_gettime(clock, &used);
    return used.tv_sec * JM_S + used.tv_nsec;
}

static int64_t reaped_children_ns(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * JM_S +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * JM_US;
}

/* Reaps nothing. */
static bool has_children(void) {
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | ANY_KIND) == 0 || errno != ECHILD;
}

static int64_t tree_total_ns(const struct jm_cpu_time *account) {
    return account->departed_ns + account->reaped_ns + jm_descendants_cpu_ns(&account->tree);
}

static bool walk(struct jm_cpu_time *account) {
    account->reaped_ns = reaped_children_ns();
    account->next_walk_ns = 0;
    if (!has_children()) {
        account->tree.list.count = 0;
        return true;
    }
    const int64_t started_ns = cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!jm_descendants_walk(&account->tree)) {
        return false;
    }
    const int64_t cost_ns = cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
    account->next_walk_ns = jm_now_ns() + jm_max_ns(SHORTEST_WALK_GAP_NS, GAP_PER_WALK_COST * cost_ns);
    return true;
}

/* How far the total fell, beyond what /proc's rounding of each process's two reaped times explains. */
static int64_t shortfall_ns(const struct jm_cpu_time *account) {
    const int64_t rounding_ns = 2 * account->tree.tick_ns * (int64_t)account->tree.list.count;
    return account->descendants_ns - tree_total_ns(account) - rounding_ns;
}

/* A daemon that leaves the tree takes its time with it, and later work would go to filling that hole. A walk
 * that merely crossed an exit falls short too, but not several times running. */
static bool walk_and_keep_departed(struct jm_cpu_time *account) {
    enum { MOST_WALKS = 3 };
    int64_t least_ns = JM_NEVER;
    for (int i = 0; i < MOST_WALKS && least_ns > 0; i++) {
        if (!walk(account)) {
            return false;
        }
        least_ns = jm_min_ns(least_ns, shortfall_ns(account));
    }
    /* getrusage() rounds to microseconds, which is no departure. */
    account->departed_ns += least_ns > JM_MS ? least_ns : 0;
    return true;
}

bool jm_cpu_time_read(struct jm_cpu_time *account, bool with_self, int64_t *used_ns) {
    if (jm_now_ns() < account->next_walk_ns && reaped_children_ns() == account->reaped_ns) {
        jm_descendants_refresh(&account->tree);
    } else if (!walk_and_keep_departed(account)) {
        return false;
    }
    account->descendants_ns = jm_max_ns(account->descendants_ns, tree_total_ns(account));
    *used_ns = account->descendants_ns + (with_self ? cpu_clock_ns(CLOCK_PROCESS_CPUTIME_ID) : 0);
    return true;
}

struct jm_cpu_time *jm_cpu_time_open(void) {
    struct jm_cpu_time *account = calloc(1, sizeof *account);
    if (account != NULL) {
        jm_descendants_open(&account->tree);
    }
    return account;
}

void jm_cpu_time_close(struct jm_cpu_time *account) {
    jm_descendants_close(&account->tree);
    free(account);
}

long jm_cpu_count(void) {
    const long count = sysconf(_SC_NPROCESSORS_CONF);
    return count > 0 ? count : 1;
}
