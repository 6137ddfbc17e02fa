/* The judging of trials, the sweeps and the adaptive search, on worked figures and on cards that leak. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "virtual/profiles.h"

static const struct jm_thresholds ONE_PERCENT = {.relative_std = 0.01, .bias = 0.01};
static const struct workload STEADY = {500, 0.02, 0.001};
static const char LEAKY[] = "preset=h100 leak_w_per_c=1.5";

static struct jm_entry judged(const double *joules, size_t count, double reference_j,
                              struct jm_thresholds thresholds) {
    struct jm_trial trials[8];
    for (size_t i = 0; i < count; i++) {
        trials[i] = (struct jm_trial){10 * joules[i], 1, 10, 40, 50, true, 1};
    }
    const struct jm_entry reference = {.mean.is_measured = true, .mean_j = reference_j};
    struct jm_entry entry = jm_entry_of((struct jm_setting){1, 1}, trials, 0, count);
    jm_entry_judge(&entry, isnan(reference_j) ? NULL : &reference, &thresholds);
    return entry;
}

static void figures_match_a_worked_example(void **state) {
    (void)state;
    const struct jm_entry entry = judged((double[]){1, 2, 4, 5}, 4, 2.5, ONE_PERCENT);
    assert_float_equal(entry.mean_j, 3, 1e-6);
    assert_float_equal(entry.std_j, sqrt(10.0 / 3), 1e-6);
    assert_float_equal(entry.drift, 1.4, 1e-6);
    assert_float_equal(entry.drift_err, 2 * sqrt(0.1 / 5), 1e-6);
    assert_float_equal(entry.bias, 0.2, 1e-6);
    assert_float_equal(entry.mean.energy_j, 30, 1e-6);
}

static void a_relative_threshold_treats_small_and_large_work_alike(void **state) {
    (void)state;
    const struct jm_thresholds absolute = {0.01, NAN, 0.01};
    const double wild_kernel[] = {0.001, 0.003, 0.002};
    const double steady_step[] = {1000, 1001, 999};
    assert_true(judged(wild_kernel, 3, NAN, absolute).is_valid);
    assert_false(judged(steady_step, 3, NAN, absolute).is_valid);
    assert_false(judged(wild_kernel, 3, NAN, ONE_PERCENT).is_valid);
    assert_true(judged(steady_step, 3, NAN, ONE_PERCENT).is_valid);
}

static void each_objection_has_its_verdict(void **state) {
    (void)state;
    const double steady[] = {100, 100.1, 99.9};
    assert_int_equal(judged(steady, 3, 100, ONE_PERCENT).verdict, JM_TRIALS_STABLE);
    assert_int_equal(judged(steady, 3, 102, ONE_PERCENT).verdict, JM_TRIALS_BIASED);
    assert_int_equal(judged(steady, 3, 98, ONE_PERCENT).verdict, JM_TRIALS_BIASED);
    assert_int_equal(judged(steady, 3, NAN, ONE_PERCENT).verdict, JM_TRIALS_UNCHECKED);
    assert_int_equal(judged(steady, 1, 100, ONE_PERCENT).verdict, JM_TRIALS_TOO_FEW);
    assert_int_equal(judged((double[]){99.2, 100, 100.8}, 3, 100, ONE_PERCENT).verdict, JM_TRIALS_DRIFTING);
    assert_int_equal(judged((double[]){97, 103, 100}, 3, 100, ONE_PERCENT).verdict, JM_TRIALS_SCATTERED);
    assert_int_equal(judged((double[]){100, NAN}, 2, 100, ONE_PERCENT).verdict, JM_TRIALS_UNMEASURED);
    assert_int_equal(judged((double[]){0, 0}, 2, 100, ONE_PERCENT).verdict, JM_TRIALS_UNMEASURED);
}

static void the_first_reply_orders_a_warm_up_and_knows_the_time_left(void **state) {
    (void)state;
    char *reply = NULL;
    assert_int_equal(jm_profile_json("{\"iteration_duration\": 0.125, \"num_warmup_iterations\": 0}", &reply),
                     JM_OK);
    assert_non_null(strstr(reply, "\"cooldown_duration\":0.0,\"warmup_iterations\":0,\"iterations\":80"));
    assert_non_null(strstr(reply, "\"time_left_s\":3120.0"));
    jm_text_free(reply);
}

static void bad_requests_are_refused_with_their_cause(void **state) {
    (void)state;
#define PLAN "{\"iteration_duration\": 1, "
#define TRIAL "{\"iterations\": 1, \"total_time\": 1}"
    static const char *const cases[][2] = {
        {NULL, "JSON object"},
        {"[1]", "JSON object"},
        {"{}", "iteration_duration"},
        {PLAN "\"method\": 3}", "method must be"},
        {PLAN "\"method\": \"adaptive\", \"num_trials\": 2}", "from 3"},
        {PLAN "\"num_warmup_trials\": 0.5}", "whole number"},
        {PLAN "\"measurement_durations\": [0]}", "more than 0"},
        {PLAN "\"cooldown_durations\": [\"1\"]}", "0 or more"},
        {PLAN "\"trial_stddev_threshold\": -1}", "joules"},
        {PLAN "\"trials\": 1}", "a list"},
        {PLAN "\"trials\": [{}]}", "trial 1 needs"},
        {PLAN "\"method\": \"cooldown_duration\", \"cooldown_durations\": [1], \"num_trials\": 1, "
              "\"num_warmup_trials\": 0, \"trials\": [" TRIAL "," TRIAL "]}",
         "ends after 1"},
    };
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        char *reply = NULL;
        assert_int_equal(jm_profile_json(cases[i][0], &reply), JM_INVALID);
        assert_non_null(strstr(jm_last_error(), cases[i][1]));
    }
}

static void a_sweep_on_a_leaky_card_finds_short_windows_steady_but_biased(void **state) {
    (void)state;
    const struct jm_plan plan = default_plan(JM_SWEEP_BOTH, STEADY);
    struct profiled sweep = profile_on(1, LEAKY, STEADY, &plan);
    const struct jm_profile_report *reports = sweep.course.reports;
    assert_int_equal(sweep.trials.count, 202);
    assert_true(reports[0].entries.at[1].is_valid && reports[0].entries.at[1].bias < -0.02);
    assert_true(reports[1].entries.at[0].is_valid && reports[1].entries.at[0].bias > 0.02);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(reports[i].reference, 9);
        assert_in_range(reports[i].best, 5, 8);
        assert_int_equal(reports[i].entries.at[reports[i].best - 1].verdict, JM_TRIALS_BIASED);
    }
    profiled_free(&sweep);
}

/* Fails unless the search finds a stable setting. */
static struct jm_entry search_on(unsigned seed, const char *settings, struct workload work,
                                 const struct jm_plan *plan) {
    struct profiled search = profile_on(seed, settings, work, plan);
    assert_true(search.course.reports->best >= 0);
    const struct jm_entry best = search.course.reports->entries.at[search.course.reports->best];
    profiled_free(&search);
    return best;
}

/* What a setting gives once the card has had all the time it needs. */
static double lasting_j(const char *settings, struct workload work, struct jm_setting setting) {
    struct jm_plan plan = default_plan(JM_SWEEP_WINDOWS, work);
    plan.windows_s = (struct jm_durations){{setting.window_s}, 1};
    plan.cooldowns_s = (struct jm_durations){{setting.cooldown_s}, 1};
    plan.trials = (size_t)(400 / (setting.window_s + setting.cooldown_s));
    struct profiled sweep = profile_on(99, settings, work, &plan);
    const size_t half = sweep.trials.count / 2;
    const double joules = jm_entry_of(setting, sweep.trials.at, half, half).mean_j;
    profiled_free(&sweep);
    return joules;
}

static struct jm_plan search_down_to_no_cooldown(struct workload work) {
    struct jm_plan plan = default_plan(JM_SEARCH, work);
    plan.cooldowns_s = (struct jm_durations){{0, 0.5, 1, 2, 3, 5, 10}, 7};
    return plan;
}

static void a_card_that_does_not_leak_needs_no_cooldown(void **state) {
    (void)state;
    const struct jm_plan plan = search_down_to_no_cooldown(STEADY);
    const struct jm_entry best = search_on(1, "preset=h100", STEADY, &plan);
    assert_true(best.setting.window_s == 1 && best.setting.cooldown_s == 0);
}

static void the_setting_found_stays_unbiased_once_inherited_heat_is_gone(void **state) {
    (void)state;
    static const char *const cards[] = {LEAKY, "preset=h100 leak_w_per_c=3 heat_s=5",
                                        "preset=rtx4090 leak_w_per_c=1.5 heat_s=30",
                                        "preset=a100 leak_w_per_c=0.5 heat_s=45"};
    static const struct workload works[] = {{300, 0.001, 0.001}, {300, 0.06, 0.004}, {300, 0.3, 0.002}};
    for (unsigned i = 0; i < JM_COUNT_OF(cards) * JM_COUNT_OF(works); i++) {
        const char *card = cards[i / JM_COUNT_OF(works)];
        const struct workload work = works[i % JM_COUNT_OF(works)];
        const struct jm_plan plan = search_down_to_no_cooldown(work);
        const struct jm_entry best = search_on(i + 1, card, work, &plan);
        const double reference_j = lasting_j(card, work, (struct jm_setting){10, 10});
        assert_true(best.setting.window_s <= 4);
        assert_float_equal(best.mean_j / reference_j, 1, 0.01);
        assert_float_equal(lasting_j(card, work, best.setting) / reference_j, 1, 0.015);
    }
}

static void unsteady_work_gets_a_longer_window_or_none(void **state) {
    (void)state;
    const struct workload unsteady = {500, 0.02, 0.02};
    const struct jm_plan plan = default_plan(JM_SEARCH, unsteady);
    assert_true(search_on(1, LEAKY, unsteady, &plan).setting.window_s > 1);
    struct profiled wild = profile_on(1, LEAKY, (struct workload){500, 0.02, 0.2}, &plan);
    assert_int_equal(wild.course.reports->entries.count, 1);
    assert_int_equal(wild.course.reports->entries.at[0].verdict, JM_TRIALS_SCATTERED);
    assert_int_equal(wild.course.reports->best, -1);
    profiled_free(&wild);
}

static void an_unmeasured_trial_ends_the_search_wherever_it_falls(void **state) {
    (void)state;
    const struct jm_plan plan = search_down_to_no_cooldown(STEADY);
    struct profiled search = profile_on(1, LEAKY, STEADY, &plan);
    for (size_t count = search.trials.count; count > plan.warmup_trials; count--) {
        struct jm_course course;
        search.trials.at[count - 1].is_measured = false;
        assert_true(jm_course_retrace(&course, &plan, search.trials.at, count));
        assert_false(course.is_halted);
        assert_int_equal(jm_array_last(&course.reports->entries)->verdict, JM_TRIALS_UNMEASURED);
        jm_course_free(&course);
    }
    profiled_free(&search);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_match_a_worked_example),
        cmocka_unit_test(a_relative_threshold_treats_small_and_large_work_alike),
        cmocka_unit_test(each_objection_has_its_verdict),
        cmocka_unit_test(the_first_reply_orders_a_warm_up_and_knows_the_time_left),
        cmocka_unit_test(bad_requests_are_refused_with_their_cause),
        cmocka_unit_test(a_sweep_on_a_leaky_card_finds_short_windows_steady_but_biased),
        cmocka_unit_test(a_card_that_does_not_leak_needs_no_cooldown),
        cmocka_unit_test(the_setting_found_stays_unbiased_once_inherited_heat_is_gone),
        cmocka_unit_test(unsteady_work_gets_a_longer_window_or_none),
        cmocka_unit_test(an_unmeasured_trial_ends_the_search_wherever_it_falls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
