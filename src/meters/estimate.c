/* A meter that measures nothing: it prices the CPU time of a process tree. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "meters/cpu_model.h"
#include "meters/descendants.h"
#include "meters/found.h"
#include "platform/clock.h"

/* Walks are this far apart at least, and take at most 1/200 of a core. */
#define SHORTEST_WALK_GAP_NS (20 * JM_MS)
enum { GAP_PER_WALK_COST = 200 };

/* Time that a walk finds late arrives all at once, and must not pass for a glitch. */
enum { CEILING_MARGIN = 1000 };

struct estimate {
    struct jm_meter meter;
    double added_w;
    bool with_self;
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
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 || errno != ECHILD;
}

static int64_t tree_total_ns(const struct estimate *estimate) {
    return estimate->departed_ns + estimate->reaped_ns + jm_descendants_cpu_ns(&estimate->tree);
}

static bool walk(struct estimate *estimate) {
    estimate->reaped_ns = reaped_children_ns();
    estimate->next_walk_ns = 0;
    if (!has_children()) {
        estimate->tree.list.count = 0;
        return true;
    }
    const int64_t started_ns = cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!jm_descendants_walk(&estimate->tree)) {
        return false;
    }
    const int64_t cost_ns = cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns;
    estimate->next_walk_ns = jm_now_ns() + jm_max_ns(SHORTEST_WALK_GAP_NS, GAP_PER_WALK_COST * cost_ns);
    return true;
}

/* How far the total fell, beyond what /proc's rounding of each process's two reaped times explains. */
static int64_t shortfall_ns(const struct estimate *estimate) {
    const int64_t rounding_ns = 2 * estimate->tree.tick_ns * (int64_t)estimate->tree.list.count;
    return estimate->descendants_ns - tree_total_ns(estimate) - rounding_ns;
}

/* A daemon that leaves the tree takes its time with it, and later work would go to filling that hole. A walk
 * that merely crossed an exit falls short too, but not several times running. */
static bool walk_and_keep_departed(struct estimate *estimate) {
    enum { MOST_WALKS = 3 };
    int64_t least_ns = JM_NEVER;
    for (int i = 0; i < MOST_WALKS && least_ns > 0; i++) {
        if (!walk(estimate)) {
            return false;
        }
        least_ns = jm_min_ns(least_ns, shortfall_ns(estimate));
    }
    /* getrusage() rounds to microseconds, which is no departure. */
    estimate->departed_ns += least_ns > JM_MS ? least_ns : 0;
    return true;
}

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    struct estimate *estimate = (struct estimate *)meter;
    if (jm_now_ns() < estimate->next_walk_ns && reaped_children_ns() == estimate->reaped_ns) {
        jm_descendants_refresh(&estimate->tree);
    } else if (!walk_and_keep_departed(estimate)) {
        return jm_meter_failed(meter, strerror(errno));
    }
    estimate->descendants_ns = jm_max_ns(estimate->descendants_ns, tree_total_ns(estimate));
    const int64_t self_ns = estimate->with_self ? cpu_clock_ns(CLOCK_PROCESS_CPUTIME_ID) : 0;
    *energy_uj = (uint64_t)(estimate->added_w * jm_seconds(estimate->descendants_ns + self_ns) * 1e6);
    return JM_READ_OK;
}

static void close_estimate(struct jm_meter *meter) {
    jm_descendants_close(&((struct estimate *)meter)->tree);
    free(meter);
}

jm_status jm_add_cpu_estimate(bool with_self, struct jm_found *found) {
    static const struct jm_meter_ops ops = {.read_counter = read_counter, .close = close_estimate};
    struct estimate *estimate = calloc(1, sizeof *estimate);
    if (estimate == NULL) {
        return jm_fail_memory();
    }
    const struct jm_cpu_model *model = jm_cpu_model_of(jm_cpu_identify());
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    estimate->added_w = model->full_w - model->idle_w;
    estimate->with_self = with_self;
    jm_descendants_open(&estimate->tree);
    estimate->meter.ops = &ops;
    estimate->meter.fragility = JM_STURDY;
    estimate->meter.info = (struct jm_meter_info){
        .id = "estimate:cpu",
        .name = "CPU (estimated)",
        .backend = "cpu_time",
        .kind = JM_METER_CPU,
        .counted = true,
        .facts = {.fast_period_ns = JM_MS,
                  .ceiling_w = CEILING_MARGIN * estimate->added_w * (double)(cpus > 0 ? cpus : 1),
                  .model_error = JM_CPU_MODEL_ERROR},
    };
    const int centiwatts = (int)(estimate->added_w * 100 + 0.5);
    jm_format_text(
        estimate->meter.info.note, sizeof estimate->meter.info.note,
        "%d.%02d J per second of CPU time (microarchitecture: %s). CPU coefficients from Cloud Carbon "
        "Footprint (Apache-2.0), derived from SPECpower_ssj2008 results.",
        centiwatts / 100, centiwatts % 100, model->microarchitecture);
    return jm_found_add(found, &estimate->meter);
}
