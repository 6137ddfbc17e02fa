#include "virtual/profiles.h"

#include <math.h>

#include "virtual/rig.h"

enum { CALIBRATION_ITERATIONS = 100 };

struct bench {
    struct rig *rig;
    struct workload work;
    uint64_t random;
    int64_t idle_since_ns;
};

struct jm_plan default_plan(enum jm_profile_method method, struct workload work) {
    json_t *request = json_pack("{ss sf sf}", "method", jm_profile_methods[method], "iteration_duration",
                                work.iteration_s, "relative_threshold", 0.01);
    struct jm_plan plan;
    if (jm_read_plan(request, &plan) != JM_OK) {
        abort();
    }
    json_decref(request);
    return plan;
}

static int64_t length_ns(struct bench *bench, double iterations) {
    const double usual_s = iterations * bench->work.iteration_s;
    const double reach_s = bench->work.unsteadiness * sqrt(3 * usual_s);
    return jm_nanoseconds(usual_s + rig_random(&bench->random, -reach_s, reach_s));
}

static struct jm_trial run_trial(struct bench *bench, struct jm_order order) {
    struct rig *rig = bench->rig;
    const int64_t start_ns =
        jm_max_ns(bench->idle_since_ns + jm_nanoseconds(order.setting.cooldown_s), sim_now_ns());
    const double cooled_s = jm_seconds(start_ns - bench->idle_since_ns);
    const int64_t from_ns = start_ns + length_ns(bench, order.warmup_iterations);
    const int64_t to_ns = bench->idle_since_ns = from_ns + length_ns(bench, order.iterations);
    sim_load_at(rig->sim, 0, bench->work.watts, start_ns);
    sim_load_at(rig->sim, 0, 0, to_ns);
    rig_cut(rig, start_ns);
    rig_cut(rig, from_ns);
    rig_cut(rig, to_ns);
    rig_settle(rig);
    const struct jm_sum sum = jm_sum_of(
        rig->session, jm_timeline_between(&rig->session->timeline, (struct jm_span){from_ns, to_ns}));
    return (struct jm_trial){sum.gpu_j,
                             jm_seconds(to_ns - from_ns),
                             order.iterations,
                             sum.health.temp_start_c,
                             sum.health.temp_end_c,
                             !sum.is_partial,
                             cooled_s};
}

struct profiled profile_on(unsigned seed, const char *settings, struct workload work,
                           const struct jm_plan *plan) {
    struct bench bench = {rig_new(seed, settings), work, seed, 0};
    rig_open(bench.rig);
    const int64_t start_ns = sim_now_ns();
    run_trial(&bench, (struct jm_order){{0, 0}, plan->warmup_iterations, CALIBRATION_ITERATIONS, true});
    struct profiled done = {0};
    while (jm_course_retrace(&done.course, plan, done.trials.at, done.trials.count) &&
           done.course.is_halted) {
        jm_course_free(&done.course);
        if (!jm_array_push(&done.trials, run_trial(&bench, done.course.next))) {
            abort();
        }
    }
    done.elapsed_s = jm_seconds(sim_now_ns() - start_ns);
    rig_free(bench.rig);
    return done;
}

void profiled_free(struct profiled *profiled) {
    jm_course_free(&profiled->course);
    jm_array_free(&profiled->trials);
}
