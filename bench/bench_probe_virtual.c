/* What `doctor --probe` finds of each kind of simulated sensor, and what that is worth. */
#include <math.h>

#include "report.h"
#include "virtual/probing.h"
#include "virtual/sensor_kinds.h"
#include "virtual/trials.h"

enum { SEEDS = 10 };
static struct score assumed, probed, outer;

static void bench_kinds(void) {
    double period = 0, window = 0, lag_ms = 0;
    size_t inside = 0, found = 0;
    const size_t probes = JM_COUNT_OF(SENSOR_KINDS) * SEEDS;
    for (size_t i = 0; i < probes; i++) {
        const struct sensor_kind *kind = &SENSOR_KINDS[i / SEEDS];
        const struct probing_miss miss = probing_miss(kind, (unsigned)i + 1);
        found += !isnan(miss.lag_ms);
        inside += miss.is_inside;
        period = fmax(period, fabs(miss.period_ms) / kind->period_ms);
        window = fmax(window, fabs(miss.window_ms) / kind->period_ms);
        lag_ms = fmax(lag_ms, fabs(miss.lag_ms));
    }
    report(found == probes && inside >= probes * 9 / 10,
           "Probe of %zu kinds of sensor (virtual, %d seeds each)\tat worst: period %.2f%% off, window "
           "%.1f%% of a "
           "period, lag %.1f ms; found %zu of %zu, inside %.0f%%\t\tall found, 90%% inside",
           JM_COUNT_OF(SENSOR_KINDS), SEEDS, 100 * period, 100 * window, lag_ms, found, probes,
           100.0 * (double)inside / (double)probes);
}

static void bench_worth(const char *work, const char *machine) {
    struct loop loop = THREE_PHASES;
    loop.machine = machine;
    loop_score_worst(&loop, SEEDS, &assumed, &outer);
    loop.is_probed = true;
    loop_score_worst(&loop, SEEDS, &probed, &outer);
    const double error = score_median(probed.errors, probed.count);
    report(error <= 0.03,
           "Three phases, probed: %s (virtual)\tmedian %.2f%%, inside %.0f%%\tunprobed %.2f%%, inside "
           "%.0f%%\t3%%",
           work, 100 * error, 100 * score_inside(&probed), 100 * score_median(assumed.errors, assumed.count),
           100 * score_inside(&assumed));
}

int main(void) {
    bench_kinds();
    bench_worth("a counter as assumed", "preset=h100");
    bench_worth("a counter 60 ms late", "preset=h100 counter_lag_ms=60");
    bench_worth("a counter that sees 40%", "preset=h100 counter_window_ms=40");
    bench_worth("a ring 45 ms late", "preset=fragile ring_lag_ms=45");
    return 0;
}
