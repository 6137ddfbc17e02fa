#include "support/expect.h"
#include "virtual/square.h"
#include "virtual/trials.h"

enum { SEEDS = 20 };
static struct score score;
static struct score outer;

static void expect_burst(struct burst burst, double target, const char *warnings) {
    burst_score(&burst, SEEDS, &score);
    expect_between(score_mean(score.errors, score.count), 0, target);
    expect_between(score_mean(score.bars, score.count), 0, 3 * target);
    expect_between(score_inside(&score), 0.9, 1);
    assert_int_equal(score.warned, warnings[0] != '\0' ? SEEDS : 0);
    const struct rig_figure figure = burst_run(&burst, 1).figure;
    assert_string_equal(figure.warnings, warnings);
    assert_true(figure.is_final && !figure.is_partial);
}

static void lone_work_shorter_than_a_step_is_resolved(void **state) {
    (void)state;
    static const char *const machines[] = {
        "preset=h100", "preset=h100 counter_period_ms=103.13 counter_noise=0.005",
        "preset=h100 counter_period_ms=20", "preset=h100 counter_period_ms=0",
        "preset=h100 raised_hold_s=0 raised_decay_s=1 counter_lag_ms=5 latency_ms=4"};
    for (size_t i = 0; i < JM_COUNT_OF(machines); i++) {
        expect_burst((struct burst){machines[i], 1, .start_up_s = 0.03}, 0.005, "");
        expect_burst((struct burst){machines[i], 0.25, .waits_at_random = true}, 0.01, "");
        expect_burst((struct burst){machines[i], 0.02, .waits_at_random = true}, 0.03, "");
    }
}

static void a_late_counter_spills_nothing_into_the_idle_after(void **state) {
    (void)state;
    expect_burst((struct burst){"preset=h100 counter_lag_ms=17 raised_w=0", 0.02, .waits_at_random = true},
                 0.03, "");
}

static void a_short_run_is_over_within_six_steps(void **state) {
    (void)state;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        expect_between(burst_run(&(struct burst){"preset=h100", .length_s = 0.001}, seed).took_s, 0.2, 0.5);
    }
}

static void no_interval_makes_a_figure_wrong(void **state) {
    (void)state;
    expect_burst((struct burst){"preset=h100", 3.3, .interval_s = 60}, 0.005, "");
    expect_burst((struct burst){"preset=fragile", 6, .interval_s = 60}, 0.015, "");
    const struct burst_outcome eager =
        burst_run(&(struct burst){"preset=fragile", 6, .interval_s = 0.001}, 1);
    expect_between(eager.lost_j / eager.true_j, 0, 0.002);
}

static void a_fragile_card_takes_its_shape_from_power_and_its_scale_from_the_counter(void **state) {
    (void)state;
    expect_burst((struct burst){"preset=fragile ring_gain=1.02", .length_s = 6}, 0.01, "");
    expect_burst((struct burst){"preset=fragile ring=off power_gain=0.97", .length_s = 6}, 0.015, "");
    expect_burst((struct burst){"preset=rtx4090 limit_w=600", .length_s = 0.25}, 0.05, "");
    expect_burst((struct burst){"preset=fragile ring_window_ms=0", .length_s = 0.25}, 0.05, "");
    assert_int_equal(burst_run(&(struct burst){"preset=fragile", .length_s = 6}, 1).figure.method,
                     JM_METHOD_ANCHORED_RING);
}

static void a_spoilt_counter_gives_way_to_power(void **state) {
    (void)state;
    expect_burst((struct burst){"preset=fragile", 6, .foreign_gap_s = 0.1}, 0.05, "counter_mismatch ");
    expect_burst((struct burst){"preset=fragile ring=off", 6, .foreign_gap_s = 0.1}, 0.05,
                 "counter_mismatch ");
    expect_burst((struct burst){"preset=fragile", 6, .foreign_gap_s = 0.23}, 0.05, "counter_mismatch ");
    expect_burst((struct burst){"preset=a100", 6, .fault = "counter_gain=0.57"}, 0.05, "counter_mismatch ");
    expect_burst((struct burst){"preset=fragile", 6, .fault = "stuck=1"}, 0.05, "counter_stuck ");
    expect_burst((struct burst){"preset=h100", 6, .fault = "stuck=1"}, 0.05, "counter_stuck ");
    expect_burst((struct burst){"preset=h100 ring=on", 0.25, .fault = "stuck=1"}, 0.05, "counter_stuck ");
    expect_burst((struct burst){"preset=h100", 6, .fault = "counter_gain=0.7"}, 0.05, "counter_mismatch ");
}

static void a_card_without_a_counter_has_its_power_integrated(void **state) {
    (void)state;
    expect_burst((struct burst){"preset=h100 counter=not_ready", .length_s = 1}, 0.02, "");
    expect_burst((struct burst){"preset=counterless", .length_s = 1}, 0.02, "");
    expect_burst(
        (struct burst){"preset=rtx4090 counter=off power=off average=off instant=off", .length_s = 1}, 0.02,
        "");
}

static void a_reading_that_is_no_average_after_all_invents_no_energy(void **state) {
    (void)state;
    const struct burst burst = {"preset=fragile ring=off power_window_ms=1", .length_s = 6};
    expect_burst(burst, 0.015, "");
    expect_near(burst_run(&burst, 1).figure.peak_w, 500, 0.15);
    expect_burst((struct burst){"preset=h100 counter=off power_window_ms=100", .length_s = 1}, 0.04, "");
}

static void a_periodic_load_that_fools_the_power_reading_does_not_discredit_the_counter(void **state) {
    (void)state;
    static const char *const machines[] = {
        "preset=a100 limit_w=700 max_limit_w=700 instant=off", "preset=h100 power_window_ms=1",
        "preset=a100 limit_w=700 max_limit_w=700 ring=on ring_window_ms=0"};
    for (unsigned seed = 0; seed < 12; seed++) {
        const double period_ms = seed % 3 == 1 ? 100 : 101.15;
        const struct loop loop = {
            machines[seed % 3], 2, {600, 100}, {20, period_ms - 20}, {20, period_ms - 20}, .length_s = 6,
            .has_outer = true};
        const struct loop_outcome outcome = loop_run(&loop, seed + 1);
        expect_near(outcome.outer.energy_j, outcome.outer_true_j, 0.01);
        assert_string_equal(outcome.outer.warnings, "");
    }
}

static void a_card_with_nothing_but_a_counter_is_measured(void **state) {
    (void)state;
    expect_burst((struct burst){"preset=h100 power=off average=off instant=off", .length_s = 0.25}, 0.01, "");
    expect_burst((struct burst){"preset=fragile ring=off power=off average=off instant=off", .length_s = 6},
                 0.02, "");
}

static void a_counter_that_sees_a_quarter_of_the_time_widens_the_bar(void **state) {
    (void)state;
    burst_score(&(struct burst){"preset=h100 counter_window_ms=25", 1, .waits_at_random = true}, SEEDS,
                &score);
    expect_between(score_inside(&score), 0.9, 1);
    expect_between(score_mean(score.bars, score.count), 0.03, 0.1);
    struct loop loop = THREE_PHASES;
    loop.machine = "preset=h100 counter_window_ms=25";
    loop_score_worst(&loop, 5, &score, &outer);
    expect_between(score_median(score.errors, score.count), 0, 0.03);
}

static void interleaved_phases_are_separated(void **state) {
    (void)state;
    static const char *const machines[] = {"preset=h100", "preset=h100 counter_noise=0.005",
                                           "preset=h100 counter_lag_ms=17", "preset=fragile",
                                           "preset=fragile ring_window_ms=10 ring_lag_ms=5"};
    for (size_t i = 0; i < JM_COUNT_OF(machines); i++) {
        struct loop loop = THREE_PHASES;
        loop.machine = machines[i];
        loop.has_outer = i % 2 == 1;
        loop_score_worst(&loop, 5, &score, &outer);
        expect_between(score_median(score.errors, score.count), 0, 0.02);
        assert_int_equal(score.warned, 0);
        expect_between(loop.has_outer ? score_mean(outer.errors, outer.count) : 0, 0, 0.01);
    }
}

static void a_slight_error_in_the_period_does_not_spoil_phases_of_fixed_length(void **state) {
    (void)state;
    const struct loop loop = {"preset=h100 counter_jitter_ms=0",
                              3,
                              {600, 300, 450},
                              {7.05, 3.05, 25.05},
                              {7.15, 3.15, 25.15},
                              .length_s = 10};
    loop_score_worst(&loop, SEEDS, &score, &outer);
    expect_between(score_mean(score.errors, score.count), 0, 0.005);
}

static void a_loop_keeps_its_accuracy_once_its_readings_are_folded_away(void **state) {
    (void)state;
    struct loop loop = THREE_PHASES;
    loop.length_s = 100;
    loop.has_outer = true;
    const struct loop_outcome outcome = loop_run(&loop, 1);
    double sum_j = 0;
    for (int name = 0; name < loop.names; name++) {
        expect_near(outcome.names[name].energy_j, outcome.true_j[name], 0.005);
        sum_j += outcome.names[name].energy_j;
    }
    expect_near(sum_j, outcome.outer.energy_j, 1e-6);
    expect_near(outcome.outer.energy_j, outcome.outer_true_j, 1e-4);
    expect_between(outcome.single_error, 0, 0.02);
}

static void phases_in_lock_step_share_an_average_and_say_so(void **state) {
    (void)state;
    static const char *const machines[] = {"preset=h100", "preset=fragile ring_window_ms=10 ring_lag_ms=5"};
    for (size_t i = 0; i < JM_COUNT_OF(machines); i++) {
        const struct loop loop = {machines[i], 2, {600, 300}, {6.95, 12.95}, {7.05, 13.05}, .length_s = 10};
        const struct loop_outcome outcome = loop_run(&loop, 1);
        for (int name = 0; name < 2; name++) {
            const struct rig_figure *figure = &outcome.names[name];
            assert_string_equal(figure->warnings, "inseparable ");
            expect_between(figure->err_j, fabs(figure->energy_j - outcome.true_j[name]),
                           outcome.true_j[name]);
        }
    }
}

static void the_bar_holds_the_truth_about_as_often_as_it_claims(void **state) {
    (void)state;
    score.count = score.inside = 0;
    for (unsigned seed = 1; seed <= 120; seed++) {
        const struct loop loop = loop_at_random(seed);
        const struct loop_outcome outcome = loop_run(&loop, seed);
        for (int name = 0; name < loop.names; name++) {
            score_add(&score, outcome.names[name], outcome.true_j[name], 0);
        }
    }
    expect_between(score_inside(&score), 0.9, 0.99);
}

static void run_square_or_skip(const char *card, int64_t window_ns, struct square_half *halves) {
    if (!square_run(card, window_ns, halves)) {
        print_message("the recordings in %s are absent\n", SHARED_DATA);
        skip();
    }
}

static void a_real_a100_square_wave_is_separated(void **state) {
    (void)state;
    struct square_half halves[SQUARE_HALVES];
    run_square_or_skip("a100", 25 * JM_MS, halves);
    for (const struct square_half *half = halves; half < halves + SQUARE_HALVES; half++) {
        expect_near(half->figure.energy_j / half->length_s, half->meter_w, 0.12);
        assert_string_equal(half->figure.warnings, "");
    }
}

static void a_real_rtx3090_square_wave_is_called_inseparable(void **state) {
    (void)state;
    struct square_half halves[SQUARE_HALVES];
    run_square_or_skip("rtx3090", 100 * JM_MS, halves);
    for (const struct square_half *half = halves; half < halves + SQUARE_HALVES; half++) {
        expect_between(fabs(half->figure.energy_j - half->meter_w * half->length_s), 0, half->figure.err_j);
        assert_string_equal(half->figure.warnings, "inseparable ");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lone_work_shorter_than_a_step_is_resolved),
        cmocka_unit_test(a_late_counter_spills_nothing_into_the_idle_after),
        cmocka_unit_test(a_short_run_is_over_within_six_steps),
        cmocka_unit_test(no_interval_makes_a_figure_wrong),
        cmocka_unit_test(a_fragile_card_takes_its_shape_from_power_and_its_scale_from_the_counter),
        cmocka_unit_test(a_spoilt_counter_gives_way_to_power),
        cmocka_unit_test(a_card_without_a_counter_has_its_power_integrated),
        cmocka_unit_test(a_reading_that_is_no_average_after_all_invents_no_energy),
        cmocka_unit_test(a_periodic_load_that_fools_the_power_reading_does_not_discredit_the_counter),
        cmocka_unit_test(a_card_with_nothing_but_a_counter_is_measured),
        cmocka_unit_test(a_counter_that_sees_a_quarter_of_the_time_widens_the_bar),
        cmocka_unit_test(interleaved_phases_are_separated),
        cmocka_unit_test(a_slight_error_in_the_period_does_not_spoil_phases_of_fixed_length),
        cmocka_unit_test(a_loop_keeps_its_accuracy_once_its_readings_are_folded_away),
        cmocka_unit_test(phases_in_lock_step_share_an_average_and_say_so),
        cmocka_unit_test(the_bar_holds_the_truth_about_as_often_as_it_claims),
        cmocka_unit_test(a_real_a100_square_wave_is_separated),
        cmocka_unit_test(a_real_rtx3090_square_wave_is_called_inseparable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
