/* Whether memory stays flat while eight cards are watched for a simulated week. */
#include <malloc.h>
#include <math.h>

#include "report.h"
#include "virtual/rig.h"

static const int64_t MINUTE_NS = 60 * JM_S;
enum { MINUTES = 7 * 24 * 60 };

static double heap_kb(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / 1024;
}

int main(void) {
    struct rig *rig = rig_new(
        1, "gpus=8 preset=h100 gpu7.preset=rtx4090 latency_ms=0.05 other_latency_ms=0 sweep_wait_ms=0");
    rig_open(rig);
    const int64_t start_ns = sim_now_ns();
    const int64_t phase = rig_begin(rig, start_ns, "week");
    double true_j = 0;
    double minute_kb = 0;
    double most_kb = 0;
    for (int64_t minute = 0; minute < MINUTES; minute++) {
        const int64_t from_ns = start_ns + minute * MINUTE_NS;
        sim_load(rig->sim, SIM_ALL_GPUS, minute % 10 == 9 ? 0 : 400);
        rig_run_until(rig, from_ns + MINUTE_NS);
        true_j += sim_true_joules(rig->sim, SIM_ALL_GPUS, from_ns, from_ns + MINUTE_NS);
        minute_kb = minute == 0 ? heap_kb() : minute_kb;
        most_kb = fmax(most_kb, heap_kb());
    }
    rig_end(rig, start_ns + MINUTES * MINUTE_NS, phase);
    rig_close(rig);
    const struct rig_figure week = rig_phase(rig, phase);
    report(
        most_kb <= 1.25 * minute_kb && fabs(week.energy_j - true_j) <= week.err_j && week.warnings[0] == '\0',
        "8 GPUs for a week (virtual)\theap at most %.0f kB; error %.4f%%, bar %.4f%% %s\t%.0f kB after a "
        "minute\tflat",
        most_kb, 100 * fabs(week.energy_j / true_j - 1), 100 * week.err_j / true_j, week.warnings, minute_kb);
    rig_free(rig);
    return 0;
}
