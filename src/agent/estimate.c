/* A meter that measures nothing: it prices the CPU time of the whole machine, as the library's estimate does
 * that of one process tree. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "agent/agent.h"
#include "meters/cpu_model.h"
#include "meters/found.h"
#include "platform/clock.h"
#include "platform/files.h"
#include "platform/paths.h"

/* The kernel counts in ticks of 10 ms, and sums every CPU for each read. */
static const int64_t LEAST_GAP_NS = 10 * JM_MS;
/* A tick's time arrives all at once, and must not pass for a glitch. */
enum { CEILING_MARGIN = 1000 };

struct estimate {
    struct jm_meter meter;
    char path[PATH_MAX];
    double tick_uj;
    uint64_t ticks;
    int64_t read_ns;
};

static bool parse_busy_ticks(const char *text, uint64_t *ticks) {
    /* user, nice, system, idle, iowait, irq, softirq; a guest's time is in user too. */
    static const bool is_busy[] = {true, true, true, false, false, true, true};
    enum { LEAST_COLUMNS = 4 };
    if (strncmp(text, "cpu ", 4) != 0) {
        return false;
    }
    size_t column = 0;
    *ticks = 0;
    for (text += 4; column < JM_COUNT_OF(is_busy); column++) {
        text += strspn(text, " ");
        if (*text < '0' || *text > '9') {
            break;
        }
        char *end = NULL;
        *ticks += is_busy[column] * strtoull(text, &end, 10);
        text = end;
    }
    return column >= LEAST_COLUMNS;
}

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    struct estimate *estimate = (struct estimate *)meter;
    if (estimate->read_ns == 0 || jm_now_ns() - estimate->read_ns >= LEAST_GAP_NS) {
        char text[256];
        uint64_t ticks = 0;
        if (!jm_read_file(estimate->path, text, sizeof text, NULL) && errno != EFBIG) {
            return jm_meter_failed(meter, "/proc/stat cannot be read; check JOULEMARK_PROCFS");
        }
        if (!parse_busy_ticks(text, &ticks)) {
            return jm_meter_failed(meter, "/proc/stat does not start with the CPU's times");
        }
        estimate->ticks = ticks;
        estimate->read_ns = jm_now_ns();
    }
    *energy_uj = (uint64_t)((double)estimate->ticks * estimate->tick_uj);
    return JM_READ_OK;
}

static void close_estimate(struct jm_meter *meter) {
    free(meter);
}

jm_status agent_add_estimate(struct jm_found *found) {
    static const struct jm_meter_ops ops = {.read_counter = read_counter, .close = close_estimate};
    struct estimate *estimate = calloc(1, sizeof *estimate);
    if (estimate == NULL) {
        return jm_fail_memory();
    }
    const struct jm_cpu_model *model = jm_cpu_model_of(jm_cpu_identify());
    const double added_w = model->full_w - model->idle_w;
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    (void)jm_procfs_path("stat", estimate->path, sizeof estimate->path);
    estimate->tick_uj = added_w * 1e6 / (double)sysconf(_SC_CLK_TCK);
    estimate->meter = (struct jm_meter){
        .ops = &ops,
        .fragility = JM_STURDY,
        .info = {.id = "estimate:cpu",
                 .name = "CPU (estimated)",
                 .backend = "cpu_time",
                 .kind = JM_METER_CPU,
                 .counted = true,
                 .facts = {.fast_period_ns = LEAST_GAP_NS,
                           .ceiling_w = CEILING_MARGIN * added_w * (double)(cpus > 0 ? cpus : 1),
                           .model_error = JM_CPU_MODEL_ERROR}}};
    return jm_found_add(found, &estimate->meter);
}
