/* The rtx4090 preset, read at the instants at which a real RTX 4090 was read (agent-energy-profiler, by Ethan
 * Heavey). Left alone, that card's counter ran at 431 W. */
#include <stdlib.h>

#include "sim/rig.h"

enum { MAX_READS = 200 };
static const double load_w = 431;
/* The recording host's clock runs 3% fast. */
static const double period_ms = 103.12;
static const double fast_trial_phase_ms = 94.5;

struct read {
    double previous_s, start_s, end_s, joules;
};

struct trace {
    struct read reads[MAX_READS];
    int count;
};

static struct trace recording(const char *name, bool with_previous) {
    char line[500];
    snprintf(line, sizeof line, "%s/hardware/nvml-counter/rtx4090_energy_%s.csv", SHARED_DATA, name);
    struct trace trace = {0};
    FILE *file = fopen(line, "r");
    if (!file) {
        print_message("%s is absent\n", line);
        skip();
        return trace;
    }
    assert_non_null(fgets(line, sizeof line, file));
    while (trace.count < MAX_READS && fgets(line, sizeof line, file)) {
        struct read *read = &trace.reads[trace.count++];
        double *columns[] = {&read->previous_s, &read->start_s, &read->end_s, &read->joules};
        char *text = line;
        for (int i = !with_previous; i < 4; i++, text++) {
            *columns[i] = strtod(text, &text);
        }
        read->joules /= 1000;
    }
    fclose(file);
    assert_true(trace.count > 20);
    return trace;
}

static void start_card(double phase_ms, double watts) {
    start("preset=rtx4090 idle_w=%g counter_period_ms=%g counter_phase_ms=%g counter_jitter_ms=0", watts,
          period_ms, phase_ms);
}

static struct trace replay(const struct trace *real, double phase_ms) {
    start_card(phase_ms, load_w);
    struct trace trace = *real;
    for (int i = 0; i < trace.count; i++) {
        trace.reads[i].joules = counter_at(trace.reads[i].start_s);
        trace.reads[i].end_s = jm_seconds(sim_now_ns() - instant_of(0));
    }
    return trace;
}

static double step_j(const struct trace *trace, int i) {
    return trace->reads[i].joules - trace->reads[i - 1].joules;
}

static double share_kept(const struct trace *trace) {
    const struct read *last = &trace->reads[trace->count - 1];
    return (last->joules - trace->reads[0].joules) / (last->start_s - trace->reads[0].start_s) / load_w;
}

static double rms_miss_j(const struct trace *a, const struct trace *b) {
    double squares = 0;
    for (int i = 1; i < a->count; i++) {
        squares += pow(step_j(a, i) - step_j(b, i), 2);
    }
    return sqrt(squares / (a->count - 1));
}

static void reads_at_10_hz_give_the_recorded_sawtooth_zeros_and_loss(void **state) {
    (void)state;
    const struct trace real = recording("10hz", false);
    const struct trace model = replay(&real, 1.05);
    int zeros = 0;
    for (int i = 1; i < real.count; i++) {
        assert_int_equal(step_j(&model, i) == 0, step_j(&real, i) == 0);
        zeros += step_j(&model, i) == 0;
    }
    assert_int_equal(zeros, 2);
    print_message("steps miss by %.2f J rms; share kept %.3f, recorded %.3f\n", rms_miss_j(&model, &real),
                  share_kept(&model), share_kept(&real));
    assert_near(rms_miss_j(&model, &real), 0, 0.8);
    assert_near(share_kept(&model), share_kept(&real), 0.005);

    /* Half a sweep away the zeros stay near, but the teeth do not fit. */
    const struct trace shifted = replay(&real, 11);
    assert_true(rms_miss_j(&shifted, &real) > 3);
}

static double latency_ms(const struct read *read) {
    return (read->end_s - read->start_s) * 1000;
}

static void reads_at_200_hz_are_flat_between_steps_and_wait_for_sweeps(void **state) {
    (void)state;
    const struct trace real = recording("200hz", false);
    const struct trace model = replay(&real, fast_trial_phase_ms);
    int real_slow = 0;
    int model_slow = 0;
    int both_slow = 0;
    for (int i = 0; i < real.count; i++) {
        real_slow += latency_ms(&real.reads[i]) > 2;
        model_slow += latency_ms(&model.reads[i]) > 2;
        both_slow += latency_ms(&real.reads[i]) > 2 && latency_ms(&model.reads[i]) > 2;
        assert_true(i == 0 || (step_j(&model, i) == 0) == (step_j(&real, i) == 0));
    }
    print_message("calls over 2 ms: %d, recorded %d, in both %d\n", model_slow, real_slow, both_slow);
    /* Waiting for the sweep explains about half of the slow calls, and invents few. */
    assert_true(both_slow > 0.8 * model_slow);
    assert_true(both_slow > 0.4 * real_slow);
}

/* The recording keeps only the reads that saw a step, so those between are made up, 5 ms apart. */
static void steps_keep_their_grid_under_fast_polling(void **state) {
    (void)state;
    const struct trace real = recording("200hz_changes", true);
    struct trace model = real;
    start_card(fast_trial_phase_ms, load_w);
    double joules = counter_at(0);
    for (int i = 0; i < real.count; i++) {
        const struct read *read = &real.reads[i];
        for (int polls_left = i > 0 ? 18 : 0; polls_left >= 0; polls_left--) {
            assert_near(counter_at(read->previous_s - 0.005 * polls_left), joules, 0);
        }
        model.reads[i].joules = counter_at(read->start_s);
        assert_true(model.reads[i].joules > joules);
        joules = model.reads[i].joules;
    }
    print_message("share kept %.3f, recorded %.3f\n", share_kept(&model), share_kept(&real));
    assert_near(share_kept(&model), share_kept(&real), 0.05);
}

static void the_share_kept_follows_the_published_table_at_any_power(void **state) {
    (void)state;
    /* The lowest and highest figure published for each gap. */
    static const struct {
        double gap_s, low, high;
    } table[] = {{1, 0.984, 0.995},    {0.5, 0.99, 0.99},     {0.1, 0.867, 0.90},    {0.02, 0.443, 0.477},
                 {0.01, 0.244, 0.244}, {0.005, 0.138, 0.189}, {0.0015, 0.034, 0.046}};
    for (size_t row = 0; row < 2 * sizeof table / sizeof *table; row++) {
        const double watts = row % 2 ? 20 : load_w;
        const double gap_s = table[row / 2].gap_s;
        const int reads = (int)fmin(400 / gap_s, 20000);
        start_card(0, watts);
        const double start_j = counter_at(0);
        double end_j = 0;
        for (int i = 1; i <= reads; i++) {
            end_j = counter_at(i * gap_s);
        }
        const double share = (end_j - start_j) / truth_j(0, reads * gap_s);
        print_message("%g s apart at %g W: %.3f\n", gap_s, watts, share);
        assert_true(share > table[row / 2].low - 0.02 && share < table[row / 2].high + 0.02);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(reads_at_10_hz_give_the_recorded_sawtooth_zeros_and_loss),
        rig_test(reads_at_200_hz_are_flat_between_steps_and_wait_for_sweeps),
        rig_test(steps_keep_their_grid_under_fast_polling),
        rig_test(the_share_kept_follows_the_published_table_at_any_power),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
