/* The stretch that a tracked session saves as its run. */
#include "support/expect.h"
#include "virtual/rig.h"

static void bound(struct rig *rig, int64_t at_ns) {
    rig_run_until(rig, at_ns);
    assert_true(jm_ledger_bound_whole(&rig->session->timeline.ledger, at_ns));
}

static void it_outlasts_folds_and_cuts_and_adds_no_name(void **state) {
    (void)state;
    struct rig *rig = rig_new(1, "preset=h100");
    rig_open(rig);
    const int64_t start_ns = sim_now_ns() + JM_S, end_ns = start_ns + 600 * JM_S;
    sim_load_at(rig->sim, 0, 500, start_ns);
    sim_load_at(rig->sim, 0, 200, start_ns + 100 * JM_S);
    bound(rig, start_ns);
    for (int64_t at_ns = start_ns + JM_S; at_ns < end_ns; at_ns += JM_S) {
        rig_cut(rig, at_ns);
    }
    bound(rig, end_ns);
    rig_run_until(rig, end_ns + JM_S);
    rig_close(rig);
    struct jm_timeline *timeline = &rig->session->timeline;
    const struct rig_figure whole =
        rig_figure_of(rig->session, jm_timeline_phase(timeline, &timeline->ledger.whole));
    expect_near(whole.energy_j, 500 * 100 + 200 * 500, 0.0005);
    assert_true(whole.is_final && !whole.is_partial);
    assert_int_equal(timeline->ledger.names.count, 0);
    rig_free(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_outlasts_folds_and_cuts_and_adds_no_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
