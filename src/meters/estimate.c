/* A meter that measures nothing: it prices the CPU time of a process tree. */
#include <errno.h>

#include "base/text.h"
#include "base/units.h"
#include "meters/cpu_model.h"
#include "meters/cpu_time.h"
#include "meters/found.h"

/* Time that a walk finds late arrives all at once, and must not pass for a glitch. */
enum { CEILING_MARGIN = 1000 };

struct estimate {
    struct jm_meter meter;
    double added_w;
    bool with_self;
    struct jm_cpu_time *account;
};

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    struct estimate *estimate = (struct estimate *)meter;
    int64_t used_ns = 0;
    if (!jm_cpu_time_read(estimate->account, estimate->with_self, &used_ns)) {
        return jm_meter_failed(meter, strerror(errno));
    }
    *energy_uj = (uint64_t)(estimate->added_w * jm_seconds(used_ns) * 1e6);
    return JM_READ_OK;
}

static void close_estimate(struct jm_meter *meter) {
    jm_cpu_time_close(((struct estimate *)meter)->account);
    free(meter);
}

jm_status jm_add_cpu_estimate(bool with_self, struct jm_found *found) {
    static const struct jm_meter_ops ops = {.read_counter = read_counter, .close = close_estimate};
    struct estimate *estimate = calloc(1, sizeof *estimate);
    if (estimate == NULL || (estimate->account = jm_cpu_time_open()) == NULL) {
        free(estimate);
        return jm_fail_memory();
    }
    const struct jm_cpu_model *model = jm_cpu_model_of(jm_cpu_identify());
    estimate->added_w = model->full_w - model->idle_w;
    estimate->with_self = with_self;
    estimate->meter.ops = &ops;
    estimate->meter.fragility = JM_STURDY;
    estimate->meter.info = (struct jm_meter_info){
        .id = "estimate:cpu",
        .name = "CPU (estimated)",
        .backend = "cpu_time",
        .kind = JM_METER_CPU,
        .counted = true,
        .facts = {.fast_period_ns = JM_MS,
                  .ceiling_w = CEILING_MARGIN * estimate->added_w * (double)jm_cpu_count(),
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
