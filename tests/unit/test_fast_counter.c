/* A counter like RAPL's, fed straight to the timeline. */
#include "support/expect.h"
#include "timeline/timeline.h"

static const uint64_t RANGE_UJ = 262143328850;
static const int64_t START_NS = 1000 * JM_S;
static struct jm_timeline timeline;

static int open_timeline(void **state) {
    (void)state;
    const struct jm_sensor_facts facts = {.fast_period_ns = JM_MS, .wrap_uj = RANGE_UJ, .ceiling_w = 1000};
    return !(jm_timeline_start(&timeline, START_NS) && jm_timeline_add_meter(&timeline, &facts, true, false));
}

static int close_timeline(void **state) {
    (void)state;
    jm_timeline_free(&timeline);
    return 0;
}

static void feed(enum jm_reading_kind kind, double at_s, uint64_t energy_uj) {
    const int64_t at_ns = START_NS + jm_nanoseconds(at_s);
    jm_timeline_read(&timeline, 0, &(struct jm_reading){kind, at_ns, at_ns, .energy_uj = energy_uj});
}

/* Reads 0.1 s apart, under one phase from the first to the last. */
static struct jm_tally measure(const uint64_t *values_uj, size_t count) {
    jm_timeline_mark(&timeline, &(struct jm_mark){START_NS, 1, 0, JM_MARK_BEGIN, 0});
    jm_timeline_mark(&timeline,
                     &(struct jm_mark){START_NS + (int64_t)(count - 1) * 100 * JM_MS, 1, 0, JM_MARK_END, 0});
    for (size_t i = 0; i < count; i++) {
        feed(JM_READING_COUNTER, 0.1 * (double)i, values_uj[i]);
    }
    timeline.is_closed = true;
    return jm_timeline_phase(&timeline, jm_ledger_phase(&timeline.ledger, 1))->meters[0];
}

#define MEASURE(...) measure((const uint64_t[]){__VA_ARGS__}, JM_COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static void a_wrap_is_at_the_zones_own_range(void **state) {
    (void)state;
    const struct jm_tally tally = MEASURE(RANGE_UJ - 5000000, 7000000);
    expect_near(tally.energy_j, 12, 1e-9);
    assert_int_equal(tally.flags, 0);
}

static void counter_reset_is_not_counted_as_a_wrap(void **state) {
    (void)state;
    const struct jm_tally tally = MEASURE(130000000000, 130005000000, 1000, 5001000, 10001000);
    expect_near(tally.energy_j, 15, 1e-9);
    assert_int_equal(tally.flags, JM_FLAG_RESET | JM_FLAG_UNMEASURED);
}

static void a_reset_in_the_last_read_is_named_too(void **state) {
    (void)state;
    const struct jm_tally tally = MEASURE(130000000000, 130005000000, 1000);
    expect_near(tally.energy_j, 5, 1e-9);
    assert_true(tally.flags & JM_FLAG_RESET && tally.flags & JM_FLAG_UNMEASURED);
}

static void a_fall_and_its_return_are_both_rejected(void **state) {
    (void)state;
    const struct jm_tally tally = MEASURE(22000000000, 22005000000, 200000000, 22015000000, 22020000000);
    expect_near(tally.energy_j, 20, 1e-9);
    assert_int_equal(tally.flags, JM_FLAG_GLITCH);
}

static void a_glitch_that_looks_like_a_wrap_is_taken_back(void **state) {
    (void)state;
    const struct jm_tally tally = MEASURE(RANGE_UJ - 90000000, RANGE_UJ - 85000000, 0, RANGE_UJ - 75000000);
    expect_near(tally.energy_j, 15, 1e-9);
    assert_int_equal(tally.flags, JM_FLAG_GLITCH);
}

static void a_glitch_of_several_reads_counts_nothing_twice(void **state) {
    (void)state;
    const struct jm_tally tally = MEASURE(22000000000, 22005000000, 200, 200, 200, 22025000000, 22030000000);
    expect_between(tally.energy_j, 10, 30.001);
    assert_true(tally.flags & JM_FLAG_RESET);
}

static void a_counter_that_never_moves_is_not_zero_joules(void **state) {
    (void)state;
    const struct jm_tally tally = MEASURE(5, 5);
    assert_int_equal(tally.flags, JM_FLAG_STUCK | JM_FLAG_UNMEASURED);
    assert_int_equal(tally.method, JM_METHOD_NONE);
}

static void a_counter_that_is_seen_to_move_slowly_widens_the_bar(void **state) {
    (void)state;
    jm_timeline_mark(&timeline, &(struct jm_mark){START_NS, 1, 0, JM_MARK_BEGIN, 0});
    for (uint64_t at_ms = 0; at_ms <= 2049; at_ms += at_ms < 120 || at_ms >= 2020 ? 1 : 100) {
        feed(JM_READING_COUNTER, (double)at_ms / 1000, at_ms / 50 * 5000000);
    }
    const struct jm_tally tally =
        jm_timeline_phase(&timeline, jm_ledger_phase(&timeline.ledger, 1))->meters[0];
    expect_between(JM_Z95 * sqrt(jm_tally_variance(&tally)), fabs(tally.energy_j - 204.9), 12);
}

static void two_reads_a_microsecond_apart_give_no_huge_peak(void **state) {
    (void)state;
    jm_timeline_mark(&timeline, &(struct jm_mark){START_NS, 1, 0, JM_MARK_BEGIN, 0});
    for (uint64_t i = 0; i <= 10; i++) {
        feed(JM_READING_COUNTER, 0.1 * (double)i, 5000000 * i);
        feed(JM_READING_COUNTER, 0.1 * (double)i + 1e-6, 5000000 * i + 50000);
    }
    const struct jm_past *figures = jm_timeline_phase(&timeline, jm_ledger_phase(&timeline.ledger, 1));
    expect_near(figures->meters[0].energy_j, 50.05, 1e-6);
    expect_near(figures->peak_w, 50, 0.02);
}

static void a_silence_long_enough_for_a_lap_is_a_gap(void **state) {
    (void)state;
    jm_timeline_mark(&timeline, &(struct jm_mark){START_NS, 1, 0, JM_MARK_BEGIN, 0});
    feed(JM_READING_COUNTER, 0, 0);
    feed(JM_READING_COUNTER, 1, 200000000);
    feed(JM_READING_COUNTER, 3601, 300000000);
    feed(JM_READING_COUNTER, 3602, 500000000);
    const struct jm_tally tally =
        jm_timeline_phase(&timeline, jm_ledger_phase(&timeline.ledger, 1))->meters[0];
    expect_near(tally.energy_j, 400, 1e-6);
    assert_true(tally.flags & JM_FLAG_UNMEASURED);
}

static void reads_at_every_mark_give_each_phase_its_own_energy_for_ever(void **state) {
    (void)state;
    uint64_t energy_uj = RANGE_UJ - 1000000000;
    feed(JM_READING_COUNTER, 0, energy_uj);
    for (int64_t i = 0; i < 30000; i++) {
        jm_timeline_mark(&timeline, &(struct jm_mark){START_NS + i * 2 * JM_MS, i + 1, 0, JM_MARK_BEGIN,
                                                      (int32_t)(i % 2)});
        jm_timeline_mark(&timeline,
                         &(struct jm_mark){START_NS + (i + 1) * 2 * JM_MS, i + 1, 0, JM_MARK_END, 0});
        energy_uj = (energy_uj + (i % 2 == 0 ? 300000 : 100000)) % RANGE_UJ;
        feed(JM_READING_COUNTER, 0.002 * (double)(i + 1), energy_uj);
        assert_true(timeline.meters.at[0].model.track.counter.ticks.count < 10000);
    }
    expect_near(jm_timeline_name(&timeline, &timeline.ledger.names.at[0])->meters[0].energy_j, 4500, 1e-9);
    expect_near(jm_timeline_name(&timeline, &timeline.ledger.names.at[1])->meters[0].energy_j, 1500, 1e-9);
    expect_near(jm_timeline_phase(&timeline, jm_ledger_phase(&timeline.ledger, 7))->meters[0].energy_j, 0.3,
                1e-9);
}

#define timeline_test(test) cmocka_unit_test_setup_teardown(test, open_timeline, close_timeline)

int main(void) {
    const struct CMUnitTest tests[] = {
        timeline_test(a_wrap_is_at_the_zones_own_range),
        timeline_test(counter_reset_is_not_counted_as_a_wrap),
        timeline_test(a_reset_in_the_last_read_is_named_too),
        timeline_test(a_fall_and_its_return_are_both_rejected),
        timeline_test(a_glitch_that_looks_like_a_wrap_is_taken_back),
        timeline_test(a_glitch_of_several_reads_counts_nothing_twice),
        timeline_test(a_counter_that_never_moves_is_not_zero_joules),
        timeline_test(a_counter_that_is_seen_to_move_slowly_widens_the_bar),
        timeline_test(two_reads_a_microsecond_apart_give_no_huge_peak),
        timeline_test(a_silence_long_enough_for_a_lap_is_a_gap),
        timeline_test(reads_at_every_mark_give_each_phase_its_own_energy_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
