/* The adaptive search against the full sweep, both with their defaults, on cards that heat and leak. */
#include <math.h>

#include "report.h"
#include "virtual/profiles.h"

enum { SEEDS = 3 };

struct scene {
    const char *name, *settings;
    struct workload work;
};

static const struct scene scenes[] = {
    {"an H100", "preset=h100 leak_w_per_c=1.5", {500, 0.02, 0.002}},
    {"a fragile card", "preset=rtx4090 leak_w_per_c=1.5 heat_s=30", {350, 0.08, 0.002}},
};

static const struct jm_entry *entry_at(const struct jm_profile_report *report, ptrdiff_t index) {
    static const struct jm_entry none = {.mean_j = INFINITY};
    return index >= 0 ? &report->entries.at[index] : &none;
}

/* What a check of spread alone would choose. */
static const struct jm_entry *shortest_valid(const struct jm_profile_report *report) {
    for (size_t i = 0; i < report->entries.count; i++) {
        if (report->entries.at[i].is_valid) {
            return &report->entries.at[i];
        }
    }
    return entry_at(report, -1);
}

static void run_scene(const struct scene *scene) {
    struct jm_plan plan = default_plan(JM_SWEEP_BOTH, scene->work);
    struct profiled sweep = profile_on(1, scene->settings, scene->work, &plan);
    const struct jm_profile_report *windows = sweep.course.reports;
    const double sweep_j = entry_at(windows, windows->reference)->mean_j;
    double worst_error = 0;
    double longest_s = 0;
    plan.method = JM_SEARCH;
    for (unsigned seed = 2; seed < 2 + SEEDS; seed++) {
        struct profiled search = profile_on(seed, scene->settings, scene->work, &plan);
        const struct jm_entry *best = entry_at(search.course.reports, search.course.reports->best);
        worst_error = fmax(worst_error, fabs(best->mean_j / sweep_j - 1));
        longest_s = fmax(longest_s, search.elapsed_s);
        profiled_free(&search);
    }
    report(
        worst_error <= 0.01 && longest_s <= sweep.elapsed_s / 10,
        "Adaptive search on %s that heats and leaks (virtual, worst of %d)\t%.2f%% from the full sweep, in "
        "%.0f s (%.1f%% of its time)\tfull sweep: %.0f s; its shortest window with a small spread is %.1f%% "
        "off\twithin 1%%, in a tenth of the time",
        scene->name, SEEDS, 100 * worst_error, longest_s, 100 * longest_s / sweep.elapsed_s, sweep.elapsed_s,
        100 * fabs(shortest_valid(windows)->mean_j / sweep_j - 1));
    profiled_free(&sweep);
}

int main(void) {
    for (size_t i = 0; i < JM_COUNT_OF(scenes); i++) {
        run_scene(&scenes[i]);
    }
    return 0;
}
