/* Seeded nonsense, such as a broken driver or a damaged recording could give, must yield sane figures. */
#include "support/expect.h"
#include "virtual/rig.h"

enum { SEEDS = 120, EVENTS = 1500, METERS = 3 };
static const struct jm_sensor_facts FACTS[METERS] = {
    {.fast_period_ns = JM_MS, .wrap_uj = 65532610987, .ceiling_w = 700},
    {.ceiling_w = 700,
     .power_period_ns = 100 * JM_MS,
     .power_window_ns = JM_S,
     .instant_window_ns = 25 * JM_MS},
    {.ceiling_w = 700, .power_period_ns = 20 * JM_MS, .power_window_ns = 10 * JM_MS},
};

struct chaos {
    uint64_t state;
    double wildness; /* the chance that a value is absurd */
    unsigned kinds;  /* a bit for each kind of reading that comes */
    int64_t now_ns, phases;
    uint64_t energy_uj[METERS];
};

static bool chance(struct chaos *chaos, double of) {
    return rig_random(&chaos->state, 0, 1) < of;
}

static int64_t some_time_ns(struct chaos *chaos, double usual_s) {
    const double longest_s = chance(chaos, chaos->wildness) ? 1e6 : usual_s;
    return chance(chaos, 0.05)
               ? 0
               : jm_nanoseconds(exp(rig_random(&chaos->state, log(longest_s / 3000), log(longest_s))));
}

static void add_reading(struct chaos *chaos, struct jm_timeline *timeline) {
    const size_t meter = (size_t)rig_random(&chaos->state, 0, METERS);
    const enum jm_reading_kind kind =
        (enum jm_reading_kind)rig_random(&chaos->state, 0, JM_READING_SUSPEND + 1);
    struct jm_reading reading = {.kind = chaos->kinds & 1U << kind ? kind : JM_READING_COUNTER,
                                 .asked_ns = chaos->now_ns};
    reading.asked_ns -=
        chance(chaos, chaos->wildness) ? jm_min_ns(some_time_ns(chaos, 1), chaos->now_ns - 1) : 0;
    reading.answered_ns = reading.asked_ns + some_time_ns(chaos, 0.002);
    chaos->now_ns = jm_max_ns(chaos->now_ns, reading.answered_ns);
    if (reading.kind == JM_READING_COUNTER || reading.kind == JM_READING_ANCHOR) {
        chaos->energy_uj[meter] += chance(chaos, 0.5) ? (uint64_t)rig_random(&chaos->state, 0, 2e7) : 0;
        reading.energy_uj = chance(chaos, chaos->wildness) ? jm_state_of(chaos->state) >> (chaos->state % 64)
                                                           : chaos->energy_uj[meter];
    } else {
        reading.watts = chance(chaos, chaos->wildness) ? rig_random(&chaos->state, -1e6, 1e6)
                                                       : rig_random(&chaos->state, 50, 600);
    }
    jm_timeline_read(timeline, meter, &reading);
}

static void add_mark(struct chaos *chaos, struct jm_timeline *timeline) {
    struct jm_mark mark = {chaos->now_ns, chaos->phases - (int64_t)rig_random(&chaos->state, 0, 3),
                           .kind = JM_MARK_END};
    if (chance(chaos, 0.4)) {
        mark = (struct jm_mark){chaos->now_ns, ++chaos->phases, 0, JM_MARK_BEGIN,
                                (int32_t)rig_random(&chaos->state, 0, 8)};
    }
    mark.kind = chance(chaos, 0.05) ? JM_MARK_CUT : mark.kind;
    jm_timeline_mark(timeline, &mark);
}

static void expect_sane(const struct jm_past *figures) {
    for (size_t meter = 0; meter < METERS; meter++) {
        expect_between(figures->meters[meter].energy_j, 0, 1e13);
        expect_between(jm_tally_variance(&figures->meters[meter]), 0, 1e35);
    }
    expect_between(figures->peak_w, 0, 1e5);
}

static void figures_are_never_negative_or_undefined_nor_power_in_the_millions(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct chaos chaos = {seed << 32, seed % 3 == 0 ? 0 : 0.004 * (double)(seed % 5), (unsigned)seed * 37,
                              .now_ns = JM_S};
        struct jm_timeline timeline;
        assert_true(jm_timeline_start(&timeline, chaos.now_ns));
        for (size_t meter = 0; meter < METERS; meter++) {
            assert_true(jm_timeline_add_meter(&timeline, &FACTS[meter], true, true));
        }
        for (int event = 0; event < EVENTS; event++) {
            chaos.now_ns += some_time_ns(&chaos, seed % 2 == 0 ? 0.03 : 0.4);
            (chance(&chaos, seed % 4 == 0 ? 0.02 : 0.3) ? add_mark : add_reading)(&chaos, &timeline);
            if (event % 200 == 0 && timeline.ledger.phases.count > 0) {
                expect_sane(jm_timeline_phase(&timeline, jm_array_last(&timeline.ledger.phases)));
            }
        }
        timeline.is_closed = true;
        for (size_t i = 0; i < timeline.ledger.phases.count; i++) {
            expect_sane(jm_timeline_phase(&timeline, &timeline.ledger.phases.at[i]));
        }
        for (size_t i = 0; i < timeline.ledger.names.count; i++) {
            expect_sane(jm_timeline_name(&timeline, &timeline.ledger.names.at[i]));
        }
        jm_timeline_free(&timeline);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_never_negative_or_undefined_nor_power_in_the_millions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
