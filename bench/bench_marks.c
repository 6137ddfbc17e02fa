/* What marks cost through the public API, on a simulated card in real time. */
#include <ftw.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "base/units.h"
#include "joulemark.h"
#include "report.h"
#include "sim/sim.h"
#include "stats/quantile.h"

enum { ROUNDS = 21, PAIRS = 20000, MILLION = 1000000 };

static void require(jm_status status) {
    if (status != JM_OK) {
        fprintf(stderr, "bench_marks: %s\n", jm_last_error());
        exit(1);
    }
}

static jm_session *open_on_gpu(void) {
    jm_options *options = jm_options_new();
    jm_session *session = NULL;
    require(jm_options_set(options, "devices", "gpu"));
    require(jm_session_open(options, &session));
    jm_options_free(options);
    return session;
}

static double time_pairs_s(jm_session *session, int pairs) {
    const int64_t start_ns = jm_session_now_ns();
    for (int i = 0; i < pairs; i++) {
        jm_phase phase = 0;
        require(jm_phase_begin(session, "kernel", &phase));
        require(jm_phase_end(session, phase, 1));
    }
    return jm_seconds(jm_session_now_ns() - start_ns);
}

static double time_clock_reads_s(int reads) {
    const int64_t start_ns = jm_session_now_ns();
    struct timespec now;
    for (int i = 0; i < reads; i++) {
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
    return jm_seconds(jm_session_now_ns() - start_ns);
}

static void bench_pair(struct sim *sim) {
    jm_session *session = open_on_gpu();
    double ratios[ROUNDS];
    const int64_t calls_before = sim_calls(sim, 0, "all");
    for (int round = 0; round < ROUNDS; round++) {
        ratios[round] = time_pairs_s(session, PAIRS) / time_clock_reads_s(PAIRS);
    }
    const int64_t calls = sim_calls(sim, 0, "all") - calls_before;
    const double ratio = jm_spread_of(ratios, ROUNDS).median;
    report(ratio <= 10 && calls < ROUNDS * PAIRS / 1000,
           "A begin and end in C\t%.1f clock reads; %lld driver calls by the sampler beside %d pairs\t\t10 "
           "clock reads, no driver call",
           ratio, (long long)calls, ROUNDS * PAIRS);
    jm_session_free(session);
}

static double peak_mb(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

static void bench_ten_million(struct sim *sim) {
    jm_session *session = open_on_gpu();
    jm_phase whole = 0;
    require(jm_phase_begin(session, "whole", &whole));
    sim_load(sim, 0, 500);
    const double first_s = time_pairs_s(session, MILLION);
    const double first_mb = peak_mb();
    const double all_s = first_s + time_pairs_s(session, 9 * MILLION);
    require(jm_phase_end(session, whole, 0));
    sim_load(sim, 0, 0);
    jm_summary *summary = NULL;
    require(jm_session_summary(session, &summary));
    const double count = jm_summary_figure(summary, 1, JM_COUNT);
    const double watts =
        jm_summary_figure(summary, 1, JM_TOTAL_ENERGY_J) / jm_summary_figure(summary, 1, JM_TOTAL_DURATION_S);
    report(all_s <= 15 * first_s && peak_mb() <= 1.5 * first_mb && count == 10.0 * MILLION &&
               fabs(watts / 500 - 1) < 0.01,
           "Ten million phases\t%.1f times the time of one million, %.0f MB; %.0f counted, at %.1f W\t%.0f "
           "MB after one million; true 500 W\tlinear, bounded, exact",
           all_s / first_s, peak_mb(), count, watts, first_mb);
    jm_summary_free(summary);
    jm_session_free(session);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    char home[] = "/tmp/joulemark-bench-XXXXXX";
    struct sim *sim = sim_create(NULL, "preset=h100");
    if (sim == NULL || mkdtemp(home) == NULL) {
        fprintf(stderr, "bench_marks: no simulator, or no scratch folder\n");
        return 1;
    }
    setenv("JOULEMARK_HOME", home, 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    bench_pair(sim);
    bench_ten_million(sim);
    sim_close(sim);
    return nftw(home, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
