#include "support/expect.h"
#include "virtual/trials.h"

static struct rig *open_h100(void) {
    struct rig *rig = rig_new(1, "preset=h100");
    rig_open(rig);
    return rig;
}

/* Runs at that power from *at_ns, and moves it on. */
static int64_t work(struct rig *rig, int64_t *at_ns, const char *name, double watts, int64_t length_ns) {
    sim_load_at(rig->sim, 0, watts, *at_ns);
    sim_load_at(rig->sim, 0, 0, *at_ns + length_ns);
    const int64_t phase = rig_begin(rig, *at_ns, name);
    *at_ns += length_ns;
    rig_end(rig, *at_ns, phase);
    return phase;
}

static void overlapping_phases_each_hold_their_time_and_their_name_counts_it_once(void **state) {
    (void)state;
    struct rig *rig = open_h100();
    const int64_t start_ns = sim_now_ns();
    int64_t requests[300];
    sim_load(rig->sim, 0, 500);
    for (int64_t i = 0; i < 304; i++) {
        if (i < 300) {
            requests[i] = rig_begin(rig, start_ns + i * 250 * JM_MS, "request");
        }
        if (i >= 4) {
            rig_end(rig, start_ns + i * 250 * JM_MS, requests[i - 4]);
        }
    }
    sim_load(rig->sim, 0, 0);
    rig_close(rig);
    for (size_t i = 0; i < 300; i++) {
        expect_near(rig_phase(rig, requests[i]).energy_j, 500, 0.01);
    }
    expect_near(rig_name(rig->session, "request").energy_j, 500 * 75.75, 0.001);
    rig_free(rig);
}

static void a_name_leaves_out_its_phase_that_is_still_open(void **state) {
    (void)state;
    struct rig *rig = open_h100();
    int64_t at_ns = sim_now_ns();
    work(rig, &at_ns, "epoch", 500, 10 * JM_S);
    sim_load_at(rig->sim, 0, 300, at_ns);
    const int64_t second = rig_begin(rig, at_ns, "epoch");
    rig_run_until(rig, at_ns + 90 * JM_S);
    expect_near(rig_name(rig->session, "epoch").energy_j, 5000, 0.002);
    expect_near(rig_phase(rig, second).energy_j, 27000, 0.002);
    rig_end(rig, at_ns + 100 * JM_S, second);
    rig_close(rig);
    expect_near(rig_name(rig->session, "epoch").energy_j, 35000, 0.002);
    rig_free(rig);
}

static void a_figure_is_provisional_with_a_bar_to_match_and_then_final(void **state) {
    (void)state;
    struct rig *rig = open_h100();
    int64_t at_ns = sim_now_ns();
    const int64_t phase = work(rig, &at_ns, "kernel", 500, 20 * JM_MS);
    double bar_j = INFINITY;
    struct rig_figure figure = rig_phase(rig, phase);
    assert_false(figure.is_final);
    for (; !figure.is_final; figure = rig_phase(rig, phase)) {
        expect_between(figure.err_j, fabs(figure.energy_j - 10), 20);
        assert_false(figure.is_partial);
        bar_j = figure.err_j;
        rig_run_until(rig, sim_now_ns() + 10 * JM_MS);
    }
    expect_between(figure.err_j, fabs(figure.energy_j - 10), fmin(bar_j, 0.9));
    expect_between(jm_seconds(sim_now_ns() - at_ns), 0.1, 0.25);
    rig_free(rig);
}

static void lone_phases_of_one_name_keep_their_own_powers(void **state) {
    (void)state;
    struct rig *rig = rig_new(1, "preset=h100 raised_w=0");
    rig_open(rig);
    int64_t phases[20];
    int64_t at_ns = sim_now_ns();
    for (int i = 0; i < 20; i++) {
        phases[i] = work(rig, &at_ns, "kernel", 200 + 20 * i, 30 * JM_MS);
        at_ns += 407 * JM_MS;
    }
    rig_close(rig);
    for (int i = 0; i < 20; i++) {
        expect_near(rig_phase(rig, phases[i]).energy_j, (200 + 20 * i) * 0.03, 0.04);
    }
    rig_free(rig);
}

static void other_work_on_the_card_widens_the_bar(void **state) {
    (void)state;
    rig_free(open_h100());
    uint64_t random = 1;
    int inside = 0;
    for (int trial = 0; trial < 100; trial++) {
        struct rig *rig = rig_new(1, "preset=h100");
        for (int64_t at_ns = sim_now_ns(), i = 0; i < 100; i++) {
            sim_load_at(rig->sim, 0, i % 2 == 0 ? 300 : 600, at_ns);
            at_ns += jm_nanoseconds(rig_random(&random, 0.02, 0.2));
        }
        rig_open(rig);
        const int64_t from_ns = sim_now_ns();
        const int64_t to_ns = from_ns + (trial % 2 == 0 ? 250 : 1000) * JM_MS;
        const int64_t phase = rig_begin(rig, from_ns, "job");
        rig_end(rig, to_ns, phase);
        rig_close(rig);
        const struct rig_figure figure = rig_phase(rig, phase);
        inside += fabs(figure.energy_j - sim_true_joules(rig->sim, 0, from_ns, to_ns)) <= figure.err_j;
        rig_free(rig);
    }
    expect_between(inside, 90, 100);
}

static void a_name_whose_power_changes_is_followed(void **state) {
    (void)state;
    struct rig *rig = open_h100();
    uint64_t random = 1;
    int64_t at_ns = sim_now_ns();
    double true_j = 0;
    for (int i = 0; i < 700; i++) {
        const double watts = i < 350 ? 600 : 450;
        const double length_s = rig_random(&random, 0.003, 0.025);
        work(rig, &at_ns, "throttled", watts, jm_nanoseconds(length_s));
        work(rig, &at_ns, "steady", 200, jm_nanoseconds(rig_random(&random, 0.003, 0.025)));
        true_j += watts * length_s;
    }
    rig_close(rig);
    const struct rig_figure figure = rig_name(rig->session, "throttled");
    expect_near(figure.energy_j, true_j, 0.04);
    expect_between(fabs(figure.energy_j - true_j), 0, figure.err_j);
    rig_free(rig);
}

static void phases_that_each_have_their_own_name_add_up_and_admit_their_doubt(void **state) {
    (void)state;
    struct rig *rig = open_h100();
    int64_t at_ns = sim_now_ns();
    const int64_t outer = rig_begin(rig, at_ns, "outer");
    int64_t phases[400];
    for (int i = 0; i < 400; i++) {
        char name[16];
        snprintf(name, sizeof name, "step %d", i);
        phases[i] = work(rig, &at_ns, name, i % 3 == 0 ? 600 : 300, 23 * JM_MS);
    }
    rig_end(rig, at_ns, outer);
    rig_close(rig);
    double sum_j = 0;
    int inside = 0;
    for (int i = 0; i < 400; i++) {
        const struct rig_figure figure = rig_phase(rig, phases[i]);
        sum_j += figure.energy_j;
        inside += fabs(figure.energy_j - (i % 3 == 0 ? 600 : 300) * 0.023) <= figure.err_j;
    }
    expect_near(sum_j, rig_phase(rig, outer).energy_j, 1e-6);
    expect_between(inside, 360, 400);
    rig_free(rig);
}

static void a_flood_of_marks_keeps_totals_and_rare_phases_in_bounded_memory(void **state) {
    (void)state;
    struct rig *rig = open_h100();
    int64_t at_ns = sim_now_ns();
    const int64_t rare = work(rig, &at_ns, "rare", 300, 500 * JM_MS);
    const struct jm_ledger *ledger = &rig->session->timeline.ledger;
    for (int half = 0; half < 2; half++) {
        sim_load_at(rig->sim, 0, half == 0 ? 600 : 200, at_ns);
        for (int i = 0; i < 400000; i++, at_ns += 2 * JM_US) {
            rig_end(rig, at_ns + JM_US, rig_begin(rig, at_ns, half == 0 ? "first" : "second"));
            assert_true(jm_ledger_size(ledger) <= 1 << 18 && ledger->phases.count <= JM_KEPT_PHASES + 1);
        }
    }
    sim_load_at(rig->sim, 0, 0, at_ns);
    rig_close(rig);
    const struct rig_figure first = rig_name(rig->session, "first");
    expect_near(first.energy_j, 600 * 0.4, 0.02);
    const struct rig_figure second = rig_name(rig->session, "second");
    expect_between(fabs(second.energy_j - 200 * 0.4), 0, second.err_j);
    expect_near(rig_phase(rig, rare).energy_j, 150, 0.02);
    assert_null(jm_ledger_phase(ledger, rare + 1));
    assert_int_equal(ledger->names.at[1].ended, 400000);
    assert_int_equal(ledger->names.at[1].busy_ns, 400 * JM_MS);
    rig_free(rig);
}

static struct rig_figure between(struct rig *rig, int64_t from_ns, int64_t to_ns) {
    return rig_figure_of(rig->session,
                         jm_timeline_between(&rig->session->timeline, (struct jm_span){from_ns, to_ns}));
}

static void stretches_between_cuts_are_told_apart_by_their_length(void **state) {
    (void)state;
    struct rig *rig = open_h100();
    uint64_t random = 1;
    int64_t cuts_ns[281] = {sim_now_ns()};
    rig_cut(rig, cuts_ns[0]);
    for (int i = 1; i < 281; i++) {
        cuts_ns[i] =
            cuts_ns[i - 1] + jm_nanoseconds(rig_random(&random, 0.9, 1.1) * (i % 7 == 0 ? 0.075 : 0.03));
        sim_load_at(rig->sim, 0, i % 7 == 0 ? 320 : 570, cuts_ns[i - 1]);
        rig_cut(rig, cuts_ns[i]);
    }
    rig_close(rig);
    double sum_j = 0;
    for (int i = 1; i < 281; i++) {
        const double energy_j = between(rig, cuts_ns[i - 1], cuts_ns[i]).energy_j;
        expect_near(energy_j, sim_true_joules(rig->sim, 0, cuts_ns[i - 1], cuts_ns[i]), 0.05);
        sum_j += energy_j;
    }
    expect_near(sum_j, between(rig, cuts_ns[0], cuts_ns[280]).energy_j, 1e-6);
    rig_free(rig);
}

static void an_old_stretch_is_known_only_from_a_cut(void **state) {
    (void)state;
    struct rig *rig = open_h100();
    const int64_t start_ns = sim_now_ns();
    sim_load(rig->sim, 0, 500);
    for (int64_t minute = 0; minute < 3; minute++) {
        rig_cut(rig, start_ns + minute * 60 * JM_S);
    }
    rig_close(rig);
    expect_near(between(rig, start_ns, start_ns + 60 * JM_S).energy_j, 30000, 0.001);
    expect_near(between(rig, start_ns, start_ns + 120 * JM_S).energy_j, 60000, 0.001);
    assert_null(
        jm_timeline_between(&rig->session->timeline, (struct jm_span){start_ns + 1, start_ns + 120 * JM_S}));
    rig_free(rig);
}

static void the_peak_is_of_a_burst_long_past_and_the_energy_is_the_counters(void **state) {
    (void)state;
    struct rig *rig = rig_new(1, "preset=h100 idle_w=10 raised_w=0");
    rig_open(rig);
    const int64_t start_ns = sim_now_ns();
    const int64_t phase = rig_begin(rig, start_ns, "bursty");
    sim_load_for(rig->sim, 0, 200, JM_S);
    rig_end(rig, start_ns + 90 * JM_S, phase);
    rig_close(rig);
    expect_near(rig_phase(rig, phase).energy_j, 1090, 0.001);
    expect_near(rig_phase(rig, phase).peak_w, 200, 0.02);
    rig_free(rig);
}

static void work_beyond_the_marks_widens_the_bar(void **state) {
    (void)state;
    static struct score spilled, idle, unused;
    struct loop loop = {"preset=h100", 2, {600, 200}, {18, 42}, {42, 98}, .length_s = 9, .gap_ms = 30};
    loop_score_worst(&loop, 8, &idle, &unused);
    expect_between(score_mean(idle.bars, idle.count), 0, 0.02);
    loop.gap_w = -1;
    loop_score_worst(&loop, 8, &spilled, &unused);
    expect_between(score_mean(spilled.bars, spilled.count) / score_mean(spilled.errors, spilled.count), 1, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_beyond_the_marks_widens_the_bar),
        cmocka_unit_test(overlapping_phases_each_hold_their_time_and_their_name_counts_it_once),
        cmocka_unit_test(a_name_leaves_out_its_phase_that_is_still_open),
        cmocka_unit_test(a_figure_is_provisional_with_a_bar_to_match_and_then_final),
        cmocka_unit_test(lone_phases_of_one_name_keep_their_own_powers),
        cmocka_unit_test(other_work_on_the_card_widens_the_bar),
        cmocka_unit_test(a_name_whose_power_changes_is_followed),
        cmocka_unit_test(phases_that_each_have_their_own_name_add_up_and_admit_their_doubt),
        cmocka_unit_test(a_flood_of_marks_keeps_totals_and_rare_phases_in_bounded_memory),
        cmocka_unit_test(stretches_between_cuts_are_told_apart_by_their_length),
        cmocka_unit_test(an_old_stretch_is_known_only_from_a_cut),
        cmocka_unit_test(the_peak_is_of_a_burst_long_past_and_the_energy_is_the_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
