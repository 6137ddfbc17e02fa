#include "support/expect.h"
#include "virtual/rig.h"

struct run {
    struct rig *rig;
    int64_t start_ns, phase;
    double true_j;
    struct rig_figure figure;
};

static struct rig *open_afresh(const char *machine) {
    rig_forget_cards();
    struct rig *rig = rig_new(1, machine);
    rig_open(rig);
    return rig;
}

static struct run start_at_400_w(const char *machine) {
    struct run run = {.rig = open_afresh(machine)};
    run.start_ns = sim_now_ns();
    run.phase = rig_begin(run.rig, run.start_ns, "job");
    sim_load(run.rig->sim, SIM_ALL_GPUS, 400);
    return run;
}

static void at(const struct run *run, double since_start_s, const char *settings) {
    rig_run_until(run->rig, run->start_ns + jm_nanoseconds(since_start_s));
    assert_true(sim_set(run->rig->sim, settings));
}

static void finish(struct run *run, double since_start_s) {
    const int64_t end_ns = run->start_ns + jm_nanoseconds(since_start_s);
    sim_load_at(run->rig->sim, SIM_ALL_GPUS, 0, end_ns);
    rig_end(run->rig, end_ns, run->phase);
    rig_close(run->rig);
    run->figure = rig_phase(run->rig, run->phase);
    run->true_j = sim_true_joules(run->rig->sim, SIM_ALL_GPUS, run->start_ns, end_ns);
    rig_free(run->rig);
}

static void expect_whole(const struct run *run, double share, const char *warnings) {
    assert_string_equal(run->figure.warnings, warnings);
    assert_false(run->figure.is_partial);
    expect_near(run->figure.energy_j, run->true_j, share);
    expect_between(fabs(run->figure.energy_j - run->true_j), 0, run->figure.err_j);
    expect_between(run->figure.peak_w, 390, 450);
}

static void a_reset_is_bridged_by_power_and_named(void **state) {
    (void)state;
    struct run run = start_at_400_w("preset=h100");
    at(&run, 2.04, "reset=1");
    finish(&run, 4);
    expect_whole(&run, 0.005, "counter_reset ");
    run = start_at_400_w("preset=fragile");
    at(&run, 2, "reset=1");
    finish(&run, 6);
    expect_whole(&run, 0.01, "counter_reset ");
}

static void a_reset_without_power_readings_leaves_a_gap_that_is_named(void **state) {
    (void)state;
    struct run run = start_at_400_w("preset=h100 power=off average=off instant=off");
    at(&run, 2.04, "reset=1");
    finish(&run, 4);
    assert_string_equal(run.figure.warnings, "counter_reset ");
    assert_true(run.figure.is_partial);
    expect_between(run.figure.energy_j, run.true_j - 100, run.true_j);
}

static void a_glitch_costs_nothing(void **state) {
    (void)state;
    for (int high = 0; high < 2; high++) {
        struct run run = start_at_400_w("preset=h100");
        at(&run, 2, high ? "glitch=high" : "glitch=low");
        finish(&run, 4);
        expect_whole(&run, 0.001, "counter_glitch ");
    }
}

static void passing_failures_are_no_news(void **state) {
    (void)state;
    struct run run = start_at_400_w("preset=h100");
    at(&run, 1, "error=unknown error_count=3");
    at(&run, 2, "zero_power=2");
    finish(&run, 4);
    expect_whole(&run, 0.001, "");
}

static void a_lost_card_keeps_what_it_gave_and_the_other_goes_on(void **state) {
    (void)state;
    struct run run = start_at_400_w("gpus=2 preset=h100");
    at(&run, 2, "gpu1.lost=1");
    finish(&run, 50);
    assert_string_equal(run.figure.warnings, "meter_lost ");
    assert_true(run.figure.is_partial);
    expect_between(run.figure.energy_j, 400 * 51.85, 400 * 52.01);
}

static void a_card_that_comes_back_is_bridged_by_its_counter(void **state) {
    (void)state;
    struct run run = start_at_400_w("preset=h100");
    at(&run, 1, "error=unknown");
    at(&run, 6, "error=none");
    finish(&run, 8);
    expect_whole(&run, 0.001, "meter_lost ");
}

static void a_stopped_process_loses_nothing_of_a_sturdy_counter(void **state) {
    (void)state;
    struct run run = start_at_400_w("gpus=2 preset=h100");
    at(&run, 3, "");
    sim_sleep_until(run.start_ns + 600 * JM_S);
    finish(&run, 610);
    assert_false(run.figure.is_partial);
    expect_near(run.figure.energy_j, run.true_j, 1e-4);
}

static void a_counter_that_sticks_or_fails_midway_gives_way_to_power(void **state) {
    (void)state;
    struct run run = start_at_400_w("preset=h100");
    at(&run, 2, "stuck=1");
    at(&run, 4, "stuck=0");
    finish(&run, 8);
    expect_whole(&run, 0.01, "counter_stuck ");
    run = start_at_400_w("preset=h100 ring=on");
    at(&run, 2, "counter=not_ready");
    finish(&run, 60);
    expect_whole(&run, 0.01, "counter_failed ");
}

static void a_suspend_is_named_and_never_taken_for_energy(void **state) {
    (void)state;
    struct run run = start_at_400_w("preset=h100");
    at(&run, 2, "reset=1");
    rig_suspended_ns += 3600 * JM_S;
    finish(&run, 4);
    assert_string_equal(run.figure.warnings, "suspended ");
    assert_true(run.figure.is_partial);
    expect_near(run.figure.energy_j, run.true_j, 0.01);
}

static void earlier_work_in_the_power_average_is_no_fault_of_the_counter(void **state) {
    (void)state;
    rig_free(open_afresh("preset=h100"));
    for (unsigned seed = 0; seed < 120; seed++) {
        struct rig *rig = rig_new(1, "preset=h100");
        const int64_t earlier_ns = (20 + 140 * (seed % 8)) * JM_MS;
        sim_load_for(rig->sim, 0, 690, earlier_ns);
        sim_sleep_until(sim_now_ns() + earlier_ns + 70 * JM_MS * (seed / 8));
        rig_open(rig);
        struct run run = {rig, sim_now_ns(), rig_begin(rig, sim_now_ns(), "job"), .true_j = 0};
        sim_load(rig->sim, 0, seed % 2 == 0 ? 500 : 0);
        finish(&run, 0.02 + 0.3 * (seed % 5));
        assert_null(strstr(run.figure.warnings, "counter_"));
    }
}

static struct jm_finding finding_of(struct rig *rig) {
    const struct jm_finding finding = rig->cards[0].poller.finding;
    expect_between(jm_seconds(rig->cards[0].poller.started_ns - rig->opened_ns), 0, 2);
    rig_free(rig);
    return finding;
}

static enum jm_basis basis_on_reopening(const char *machine) {
    struct rig *rig = rig_new(1, machine);
    rig_open(rig);
    return finding_of(rig).basis;
}

static void a_clear_verdict_is_remembered_by_card_and_driver(void **state) {
    (void)state;
    assert_int_equal(finding_of(open_afresh("preset=fragile")).verdict.fragility, JM_FRAGILE);
    assert_int_equal(basis_on_reopening("preset=fragile"), JM_BASIS_REMEMBERED);
    assert_int_equal(finding_of(open_afresh("preset=h100")).verdict.fragility, JM_STURDY);
    assert_int_equal(basis_on_reopening("preset=h100"), JM_BASIS_REMEMBERED);
    assert_int_equal(basis_on_reopening("preset=h100 driver_version=999.1"), JM_BASIS_TESTED);
    assert_int_equal(basis_on_reopening("preset=h100 uuid=GPU-other"), JM_BASIS_TESTED);
}

static void an_unclear_verdict_spares_the_counter_and_is_not_remembered(void **state) {
    (void)state;
    const struct jm_finding stuck = finding_of(open_afresh("preset=h100 stuck=1"));
    assert_int_equal(stuck.basis, JM_BASIS_UNCLEAR);
    assert_int_equal(stuck.verdict.fragility, JM_FRAGILITY_UNKNOWN);
    struct rig *rig = rig_new(1, "preset=fragile");
    for (int64_t i = 0; i < 40; i++) {
        sim_load_at(rig->sim, 0, i % 2 == 0 ? 500 : 100, sim_now_ns() + i * 130 * JM_MS);
    }
    rig_open(rig);
    expect_between((double)sim_calls(rig->sim, 0, "energy"), 1, 2);
    assert_int_equal(finding_of(rig).basis, JM_BASIS_UNSTEADY);
    assert_int_equal(basis_on_reopening("preset=h100"), JM_BASIS_TESTED);
}

static void a_card_that_has_just_begun_steady_work_is_tested(void **state) {
    (void)state;
    rig_forget_cards();
    struct rig *rig = rig_new(1, "preset=h100");
    sim_load(rig->sim, 0, 400);
    rig_open(rig);
    assert_int_equal(finding_of(rig).verdict.fragility, JM_STURDY);
}

static void eight_ranks_read_a_fragile_counter_as_rarely_as_one(void **state) {
    (void)state;
    struct rig *rig = open_afresh("gpus=8 preset=rtx4090 uuid=GPU-same");
    int64_t read_ns = sim_now_ns();
    int64_t reads = sim_calls(rig->sim, SIM_ALL_GPUS, "energy,instant");
    assert_int_equal(reads, 1);
    for (int i = 0; i < 130; i++) {
        rig_end(rig, sim_now_ns() + 50 * JM_MS, rig_begin(rig, sim_now_ns(), "asked for at once"));
        rig_settle(rig);
        if (sim_calls(rig->sim, SIM_ALL_GPUS, "energy,instant") > reads) {
            assert_int_equal(sim_calls(rig->sim, SIM_ALL_GPUS, "energy,instant"), ++reads);
            expect_between(jm_seconds(sim_now_ns() - read_ns), 1.9, 13);
            read_ns = sim_now_ns();
        }
    }
    assert_true(reads > 5);
    rig_free(rig);
}

static void a_dated_counter_is_read_about_once_a_step(void **state) {
    (void)state;
    struct rig *rig = open_afresh("preset=h100 counter_period_ms=103.13");
    rig_run_until(rig, sim_now_ns() + 10 * JM_S);
    const int64_t before = sim_calls(rig->sim, 0, "energy");
    rig_run_until(rig, sim_now_ns() + 100 * JM_S);
    expect_between((double)(sim_calls(rig->sim, 0, "energy") - before) / (100 / 0.10313), 1, 1.4);
    expect_near(rig->cards[0].poller.steps.grid.period_s, 0.10313, 1e-4);
    rig_free(rig);
}

static void a_counter_that_changes_its_phase_is_dated_again(void **state) {
    (void)state;
    for (int shift_ms = 10; shift_ms < 100; shift_ms += 20) {
        char phase[32];
        snprintf(phase, sizeof phase, "counter_phase_ms=%d", shift_ms);
        struct run run = start_at_400_w("preset=h100 counter_phase_ms=0");
        at(&run, 3, phase);
        at(&run, 12, "");
        const struct jm_cadence *grid = &run.rig->session->timeline.meters.at[0].model.track.counter.grid;
        assert_true(grid->locked);
        expect_between((double)(jm_cadence_time_ns(grid, grid->index) % (100 * JM_MS)) / 1e6, shift_ms - 2,
                       shift_ms + 2);
        finish(&run, 12);
        assert_string_equal(run.figure.warnings, "");
    }
}

static void work_that_starts_just_before_an_anchor_is_no_mismatch(void **state) {
    (void)state;
    for (unsigned seed = 1; seed <= 40; seed++) {
        struct rig *rig = rig_new(seed, "preset=rtx4090");
        rig_open(rig);
        const int64_t phase = rig_begin(rig, sim_now_ns(), "all");
        rig_run_until(rig, sim_now_ns() + 14 * JM_S);
        const int64_t anchor_ns = rig->cards[0].poller.anchor_due_ns;
        sim_load_at(rig->sim, 0, 400, anchor_ns - 5 * JM_MS * seed - 50 * JM_MS);
        rig_end(rig, anchor_ns + 3 * JM_S, phase);
        rig_close(rig);
        assert_string_equal(rig_phase(rig, phase).warnings, "");
        rig_free(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_that_starts_just_before_an_anchor_is_no_mismatch),
        cmocka_unit_test(a_reset_is_bridged_by_power_and_named),
        cmocka_unit_test(a_reset_without_power_readings_leaves_a_gap_that_is_named),
        cmocka_unit_test(a_glitch_costs_nothing),
        cmocka_unit_test(passing_failures_are_no_news),
        cmocka_unit_test(a_lost_card_keeps_what_it_gave_and_the_other_goes_on),
        cmocka_unit_test(a_card_that_comes_back_is_bridged_by_its_counter),
        cmocka_unit_test(a_stopped_process_loses_nothing_of_a_sturdy_counter),
        cmocka_unit_test(a_counter_that_sticks_or_fails_midway_gives_way_to_power),
        cmocka_unit_test(a_suspend_is_named_and_never_taken_for_energy),
        cmocka_unit_test(earlier_work_in_the_power_average_is_no_fault_of_the_counter),
        cmocka_unit_test(a_clear_verdict_is_remembered_by_card_and_driver),
        cmocka_unit_test(an_unclear_verdict_spares_the_counter_and_is_not_remembered),
        cmocka_unit_test(a_card_that_has_just_begun_steady_work_is_tested),
        cmocka_unit_test(eight_ranks_read_a_fragile_counter_as_rarely_as_one),
        cmocka_unit_test(a_dated_counter_is_read_about_once_a_step),
        cmocka_unit_test(a_counter_that_changes_its_phase_is_dated_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
