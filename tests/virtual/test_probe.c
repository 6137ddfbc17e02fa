#include "session/card_file.h"
#include "support/expect.h"
#include "virtual/probing.h"
#include "virtual/sensor_kinds.h"
#include "virtual/trials.h"

static struct score score, outer;

static void each_kind_of_sensor_is_found(void **state) {
    (void)state;
    for (size_t i = 0; i < JM_COUNT_OF(SENSOR_KINDS); i++) {
        const struct sensor_kind *kind = &SENSOR_KINDS[i];
        const struct probing_miss miss = probing_miss(kind, 1);
        if (!(fabs(miss.period_ms) <= 0.002 * kind->period_ms &&
              fabs(miss.window_ms) <= 2 + 0.03 * kind->window_ms &&
              fabs(miss.lag_ms) <= 2 + 0.015 * kind->window_ms && miss.is_inside)) {
            fail_msg("%s of '%s': period %+.2f, window %+.2f, lag %+.2f ms off, inside %d", kind->sensor,
                     kind->machine, miss.period_ms, miss.window_ms, miss.lag_ms, miss.is_inside);
        }
    }
}

static struct jm_verdict remembered_verdict(const char *machine) {
    struct rig *rig = rig_new(1, machine);
    assert_int_equal(jm_find_gpus(&(struct jm_meter_request){.want_gpu = true}, &rig->found), JM_OK);
    const struct jm_verdict verdict = jm_card_recall(&rig->found.meters.at[0]->info);
    rig_free(rig);
    return verdict;
}

static void the_loss_on_reading_is_measured_and_remembered(void **state) {
    (void)state;
    /* A read loses the time since the last sweep: half a sweep on average. */
    static const struct {
        const char *machine;
        double loss_ms;
        enum jm_fragility fragility;
    } cards[] = {{"preset=h100", 0, JM_STURDY},
                 {"preset=v100", 0, JM_STURDY},
                 {"preset=fragile", 10, JM_FRAGILE},
                 {"preset=fragile sweep_ms=50", 25, JM_FRAGILE},
                 {"preset=rtx4090", 10, JM_FRAGILE}};
    for (size_t i = 0; i < JM_COUNT_OF(cards); i++) {
        rig_forget_cards();
        json_t *findings = probing_run(cards[i].machine, 2, 240);
        const double err_ms = probing_ms(findings, "loss_per_read_err_s");
        expect_between(probing_ms(findings, "loss_per_read_s") - cards[i].loss_ms, -err_ms, err_ms);
        expect_between(err_ms, 0.1, 1 + cards[i].loss_ms / 4);
        assert_int_equal(remembered_verdict(cards[i].machine).fragility, cards[i].fragility);
        const double window_ms = probing_ms(json_object_get(findings, "counter"), "window_s");
        assert_int_equal(isnan(window_ms) != 0, cards[i].fragility == JM_FRAGILE);
        json_decref(findings);
    }
}

static void a_counter_that_misses_time_is_remembered(void **state) {
    (void)state;
    rig_forget_cards();
    json_decref(probing_run("preset=h100 counter_window_ms=25", 1, 240));
    assert_true(remembered_verdict("preset=h100").is_part_time);
}

static void what_cannot_be_fitted_is_not_claimed(void **state) {
    (void)state;
    static const char *const machines[] = {"preset=h100 stuck=1", "preset=h100 counter_noise=0.3",
                                           "preset=h100 counter_period_ms=0"};
    for (size_t i = 0; i < JM_COUNT_OF(machines); i++) {
        rig_forget_cards();
        json_t *findings = probing_run(machines[i], 1, 240);
        assert_true(isnan(probing_ms(json_object_get(findings, "counter"), "lag_s")));
        expect_near(probing_ms(json_object_get(findings, "power"), "window_s"), 1000, 0.05);
        assert_int_not_equal(remembered_verdict(machines[i]).fragility, JM_FRAGILE);
        json_decref(findings);
    }
}

static void a_card_that_ignores_the_load_fails_the_probe(void **state) {
    (void)state;
    rig_forget_cards();
    assert_null(probing_run("preset=h100 raised_w=0", 1, 70));
    assert_non_null(strstr(jm_last_error(), "no sensor followed the load"));
}

static void findings_mend_short_phases_on_sensors_that_are_not_as_assumed(void **state) {
    (void)state;
    static const char *const machines[] = {"preset=h100 counter_lag_ms=60", "preset=fragile ring_lag_ms=45"};
    for (size_t i = 0; i < JM_COUNT_OF(machines); i++) {
        struct loop loop = THREE_PHASES;
        loop.machine = machines[i];
        loop_score_worst(&loop, 5, &score, &outer);
        expect_between(score_median(score.errors, score.count), 0.1, 10);
        loop.is_probed = true;
        loop_score_worst(&loop, 5, &score, &outer);
        expect_between(score_median(score.errors, score.count), 0, 0.02);
    }
}

static void bars_hold_on_probed_cards(void **state) {
    (void)state;
    static const char *const machines[] = {"preset=h100",
                                           "preset=h100 counter_lag_ms=60",
                                           "preset=fragile ring_lag_ms=45",
                                           "preset=fragile ring_window_ms=100",
                                           "preset=counterless limit_w=250 power_lag_ms=50",
                                           "preset=h100 counter=off power_lag_ms=200"};
    for (size_t i = 0; i < JM_COUNT_OF(machines); i++) {
        burst_score(&(struct burst){machines[i], 0.25, .waits_at_random = true, .is_probed = true}, 10,
                    &score);
        const double error = score_mean(score.errors, score.count);
        if (score_inside(&score) < 0.9 || error > 0.05 || score.warned > 0) {
            fail_msg("%s: error %.3f, inside %.1f, warned %zu", machines[i], error, score_inside(&score),
                     score.warned);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_sensor_is_found),
        cmocka_unit_test(the_loss_on_reading_is_measured_and_remembered),
        cmocka_unit_test(a_counter_that_misses_time_is_remembered),
        cmocka_unit_test(what_cannot_be_fitted_is_not_claimed),
        cmocka_unit_test(a_card_that_ignores_the_load_fails_the_probe),
        cmocka_unit_test(findings_mend_short_phases_on_sensors_that_are_not_as_assumed),
        cmocka_unit_test(bars_hold_on_probed_cards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
