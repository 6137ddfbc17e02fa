/* The estimator's accuracy on the simulator, over many seeds on a virtual clock, and on real recordings. */
#include <math.h>

#include "report.h"
#include "virtual/square.h"
#include "virtual/trials.h"

enum { SEEDS = 100, SCHEDULES = 1000 };
static struct score score;
static struct score outer;

static void bench_burst(const char *work, struct burst burst, double target, bool warns) {
    burst_score(&burst, SEEDS, &score);
    const double error = score_mean(score.errors, score.count);
    const double bar = score_mean(score.bars, score.count);
    report(error <= target && score_inside(&score) >= 0.9 && bar <= 3 * target &&
               score.warned == (warns ? SEEDS : 0),
           "%s (virtual, %d seeds)\terror %.2f%%, bar %.2f%%, inside %.0f%%, warned %zu\tplain read "
           "%.1f%%\t%g%%, %s",
           work, SEEDS, 100 * error, 100 * bar, 100 * score_inside(&score), score.warned,
           100 * score_mean(score.plain_errors, score.count), 100 * target,
           warns ? "with a warning" : "no warning");
}

static void bench_bursts(void) {
    const char *sturdy = "preset=h100";
    const char *fragile = "preset=fragile";
    bench_burst("1 s command", (struct burst){sturdy, 1, .start_up_s = 0.002}, 0.005, false);
    bench_burst("250 ms command", (struct burst){sturdy, 0.25, .start_up_s = 0.002}, 0.01, false);
    bench_burst("20 ms command", (struct burst){sturdy, 0.02, .start_up_s = 0.002}, 0.03, false);
    bench_burst("Fragile card, 6 s", (struct burst){fragile, .length_s = 6}, 0.015, false);
    bench_burst("Fragile card, 6 s, no ring", (struct burst){"preset=fragile ring=off", .length_s = 6}, 0.015,
                false);
    bench_burst("Fragile card, 250 ms", (struct burst){fragile, .length_s = 0.25}, 0.05, false);
    bench_burst("Fragile card polled at 10 Hz, 6 s", (struct burst){fragile, 6, .foreign_gap_s = 0.1}, 0.05,
                true);
    bench_burst("Stuck counter, 6 s", (struct burst){sturdy, 6, .fault = "stuck=1"}, 0.05, true);
    bench_burst("Lone 250 ms phase", (struct burst){sturdy, 0.25, .waits_at_random = true}, 0.01, false);
    bench_burst("Lone 20 ms phase", (struct burst){sturdy, 0.02, .waits_at_random = true}, 0.03, false);
    const struct burst_outcome minute = burst_run(&(struct burst){fragile, .length_s = 60}, 1);
    report(minute.lost_j < 0.015 * minute.true_j,
           "Energy our reads take from a fragile counter, 60 s (virtual)\t%.2f%%\t\tunder 1.5%%",
           100 * minute.lost_j / minute.true_j);
}

static void bench_loop(const char *work, struct loop loop, const char *machine, double target) {
    loop.machine = machine;
    loop_score_worst(&loop, SEEDS, &score, &outer);
    const double median = score_median(score.errors, score.count);
    report(median <= target,
           "%s (virtual, worst name, %d seeds)\tmedian %.2f%%, at most %.1f%%\tplain read %.0f%%\t%g%%", work,
           SEEDS, 100 * median, 100 * score.errors[score.count - 1],
           100 * score_median(score.plain_errors, score.count), 100 * target);
    if (loop.has_outer) {
        score_median(outer.errors, outer.count);
        report(outer.errors[outer.count - 1] <= 0.01, "  the outer phase\tat most %.2f%%\t\t1%%",
               100 * outer.errors[outer.count - 1]);
    }
}

static void bench_loops(void) {
    const struct loop unlike = {NULL,           3, {600, 300, 450}, {3, 10, 20}, {4, 12, 25}, .length_s = 10,
                                .gap_ms = 0.005};
    const struct loop fixed = {
        NULL, 3, {600, 300, 450}, {7, 3, 25}, {7.1, 3.1, 25.1}, .length_s = 10, .gap_ms = 0.005};
    struct loop nested = unlike;
    nested.has_outer = true;
    bench_loop("Three phases, each 3 to 25 ms", THREE_PHASES, "preset=h100", 0.03);
    bench_loop("Three phases of 7, 3 and 25 ms, steps without jitter", fixed,
               "preset=h100 counter_jitter_ms=0", 0.03);
    bench_loop("Three phases of 3-4, 10-12 and 20-25 ms", unlike, "preset=h100", 0.03);
    bench_loop("  inside an outer phase", nested, "preset=h100", 0.05);
    bench_loop("  with 0.5% noise on each step", nested, "preset=h100 counter_noise=0.005", 0.05);
    bench_loop("  on a fragile card with the ring", nested, "preset=fragile", 0.05);
}

static void bench_lock_step(void) {
    const struct loop loop = {"preset=h100", 2, {600, 300}, {7, 13}, {7, 13}, .length_s = 10};
    loop_score_worst(&loop, SEEDS, &score, &outer);
    const double error = score_median(score.errors, score.count);
    const double bar = score_median(score.bars, score.count);
    report(score.inside == SEEDS && score.warned == SEEDS && score.bars[SEEDS - 1] <= 1,
           "7 and 13 ms in lock step (virtual, %d seeds)\terror %.0f%%, bar %.0f%%, inside %zu, warned "
           "%zu\t\t3%%, or inside a bar of "
           "100%% with a warning",
           SEEDS, 100 * error, 100 * bar, score.inside, score.warned);
}

static void bench_coverage(void) {
    double names = 0;
    double inside = 0;
    double singles_inside = 0;
    for (unsigned seed = 1; seed <= SCHEDULES; seed++) {
        const struct loop loop = loop_at_random(seed);
        const struct loop_outcome outcome = loop_run(&loop, seed);
        for (int name = 0; name < loop.names; name++) {
            inside += fabs(outcome.names[name].energy_j - outcome.true_j[name]) <= outcome.names[name].err_j;
            names++;
        }
        singles_inside += outcome.singles_inside / SCHEDULES;
    }
    report(inside >= 0.9 * names && inside <= 0.99 * names && singles_inside >= 0.9 && singles_inside <= 0.99,
           "Truth inside the bar, %d random schedules (virtual)\tnames %.1f%%, single phases %.1f%%\t\t90%% "
           "to 99%%",
           SCHEDULES, 100 * inside / names, 100 * singles_inside);
}

static void bench_recording(const char *card, const char *title, int64_t window_ns, bool separates) {
    struct square_half halves[SQUARE_HALVES];
    if (!square_run(card, window_ns, halves)) {
        fprintf(stderr, "%s: skipped, since %s is absent\n", title, SHARED_DATA);
        return;
    }
    for (int i = 0; i < SQUARE_HALVES; i++) {
        const struct square_half *half = &halves[i];
        const double watts = half->figure.energy_j / half->length_s;
        const double bar_w = half->figure.err_j / half->length_s;
        const bool is_inseparable = strstr(half->figure.warnings, "inseparable") != NULL;
        report(separates ? fabs(watts / half->meter_w - 1) <= 0.12
                         : is_inseparable && fabs(watts - half->meter_w) <= bar_w,
               "%s, %s half\t%.0f +- %.0f W%s; meter %.0f W\tplain average %.0f W\t%s", title,
               i == SQUARE_ON ? "on" : "off", watts, bar_w, is_inseparable ? ", inseparable" : "",
               half->meter_w, half->plain_w,
               separates ? "within 12%" : "inseparable, the meter inside the bar");
    }
}

int main(void) {
    bench_bursts();
    bench_loops();
    bench_lock_step();
    bench_coverage();
    bench_recording("a100", "Real A100 square wave", 25 * JM_MS, true);
    bench_recording("rtx3090", "Real RTX 3090 square wave", 100 * JM_MS, false);
    return 0;
}
