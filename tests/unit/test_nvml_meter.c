/* Reading one simulated card, on a virtual clock. */
#include "base/units.h"
#include "meters/nvidia.h"
#include "support/gpus.h"

#include <math.h>

static struct jm_meter *open_card(const char *settings) {
    gpus_create(settings);
    assert_int_equal(gpus_find(JM_GPUS_VISIBLE, ""), JM_OK);
    assert_true(gpus_found.meters.count > 0);
    return gpus_found.meters.at[0];
}

static void run_at(double watts) {
    assert_true(sim_load(gpus_machine, 0, watts));
    sim_sleep_until(sim_now_ns() + 3 * JM_S);
}

static void finding_a_card_neither_disturbs_nor_sets_it(void **state) {
    (void)state;
    const struct jm_meter *card = open_card("preset=rtx4090 uuid=GPU-1");
    assert_int_equal(sim_calls(gpus_machine, 0, "energy,instant,set_limit,set_clocks"), 0);
    expect_meters(&gpus_found, "GPU 0 NVIDIA GeForce RTX 4090");
    assert_string_equal(card->info.id, "GPU-1");
    assert_string_equal(card->info.driver, "580.65.06");
    assert_true(card->info.facts.ceiling_w == 600 && card->info.facts.fast_period_ns == 0);
}

static void each_family_gets_its_sensor_and_fragility(void **state) {
    (void)state;
    static const struct {
        const char *settings;
        int period_ms, window_ms, instant_ms;
        enum jm_fragility fragility;
    } cases[] = {
        {"preset=counterless", 20, 10, 10, JM_FRAGILITY_UNKNOWN},
        {"preset=v100", 20, 10, 10, JM_FRAGILITY_UNKNOWN},
        {"architecture=turing", 100, 100, 100, JM_FRAGILITY_UNKNOWN},
        {"preset=a100", 100, 25, 25, JM_FRAGILITY_UNKNOWN},
        {"preset=a100 compute_major=0", 100, 25, 25, JM_FRAGILITY_UNKNOWN},
        {"preset=a100 compute_major=0 name='NVIDIA RTX A1000'", 100, 1000, 100, JM_FRAGILITY_UNKNOWN},
        {"preset=a100 compute_minor=6 name='NVIDIA A10'", 100, 1000, 100, JM_FRAGILITY_UNKNOWN},
        {"preset=rtx4090", 100, 1000, 100, JM_FRAGILE},
        {"preset=rtx4090 driver_version=530.41.03", 100, 100, 100, JM_FRAGILE},
        {"preset=rtx4090 name='NVIDIA RTX 6000 Ada Generation'", 100, 1000, 100, JM_FRAGILE},
        {"preset=h100", 100, 1000, 25, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown", 100, 1000, 25, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=6", 20, 10, 10, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=7 compute_minor=5", 100, 100, 100, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=8", 100, 25, 25, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=8 compute_minor=9", 100, 1000, 100, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=0 name='TITAN X (Pascal)'", 20, 10, 10, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=0 name='Tesla V100-SXM2-32GB'", 20, 10, 10,
         JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=0 name='Tesla T4'", 100, 100, 100, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=0 name='NVIDIA A30'", 100, 25, 25, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=0 name='Tesla K80'", 100, 1000, 25, JM_FRAGILITY_UNKNOWN},
        {"architecture=unknown compute_major=0 name='NVIDIA RTX 2000 Ada'", 100, 1000, 25,
         JM_FRAGILITY_UNKNOWN},
    };
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        const struct jm_meter *card = open_card(cases[i].settings);
        assert_int_equal(card->info.facts.power_period_ns, cases[i].period_ms * JM_MS);
        assert_int_equal(card->info.facts.power_window_ns, cases[i].window_ms * JM_MS);
        assert_int_equal(card->info.facts.instant_window_ns, cases[i].instant_ms * JM_MS);
        assert_int_equal(card->fragility, cases[i].fragility);
    }
}

static void readings_come_in_microjoules_and_watts(void **state) {
    (void)state;
    struct jm_meter *card = open_card("latency_ms=0 counter_j=5");
    run_at(500);
    assert_float_equal((double)read_counter_uj(card) / 1e6, sim_counter_joules(gpus_machine, 0), 0.001);
    double watts = 0;
    assert_int_equal(card->ops->read_power(card, &watts), JM_READ_OK);
    assert_float_equal(watts, 500, 10);
    assert_int_equal(sim_calls(gpus_machine, 0, "instant"), 0);
    run_at(300);
    assert_int_equal(card->ops->read_instant(card, &watts), JM_READ_OK);
    assert_float_equal(watts, 300, 10);
}

static void failures_leave_the_output_alone_and_pass(void **state) {
    (void)state;
    struct jm_meter *card = open_card("counter=off instant=off zero_power=1");
    uint64_t energy_uj = 7;
    double watts = -1;
    assert_int_equal(card->ops->read_counter(card, &energy_uj), JM_READ_UNSUPPORTED);
    assert_int_equal(card->ops->read_instant(card, &watts), JM_READ_UNSUPPORTED);
    assert_int_equal(card->ops->read_power(card, &watts), JM_READ_FAILED);
    gpus_set("counter=not_ready");
    assert_int_equal(card->ops->read_counter(card, &energy_uj), JM_READ_FAILED);
    gpus_set("counter=on lost=1");
    assert_int_equal(card->ops->read_counter(card, &energy_uj), JM_READ_FAILED);
    expect_text_has(card->failure, "lost");
    assert_true(energy_uj == 7 && watts == -1);
    gpus_set("lost=0");
    assert_true(read_counter_uj(card) > 7);
    gpus_set("counter=off");
    assert_int_equal(card->ops->read_counter(card, &energy_uj), JM_READ_FAILED);
}

static void the_ring_gives_its_newest_samples_without_their_junk(void **state) {
    (void)state;
    struct jm_meter *card = open_card("preset=rtx4090 other_latency_ms=0");
    run_at(400);
    struct jm_ring_sample all[200], few[3];
    size_t count = JM_COUNT_OF(all);
    assert_int_equal(card->ops->read_ring(card, -5, all, &count), JM_READ_OK);
    assert_int_equal(count, 120);
    for (size_t i = 1; i < count; i++) {
        assert_in_range(all[i].unix_us - all[i - 1].unix_us, 19000, 21000);
        assert_float_equal(all[i].watts, 400, 10);
    }
    count = JM_COUNT_OF(few);
    assert_int_equal(card->ops->read_ring(card, 0, few, &count), JM_READ_OK);
    assert_true(count == 3 && few[0].unix_us == all[117].unix_us);
    assert_int_equal(card->ops->read_ring(card, all[119].unix_us, few, &count), JM_READ_OK);
    assert_int_equal(count, 0);
    card = open_card("ring=off");
    assert_int_equal(card->ops->read_ring(card, 0, few, &count), JM_READ_UNSUPPORTED);
}

static void health_has_what_the_card_reports_and_nan_for_the_rest(void **state) {
    (void)state;
    struct jm_meter *card = open_card("limit_w=400");
    run_at(700);
    struct jm_health health;
    assert_int_equal(card->ops->read_health(card, &health), JM_READ_OK);
    assert_true(health.max_clock_mhz == 1980 && health.clock_mhz < 1980 && health.power_limit_w == 400);
    assert_true(health.busy_pct == 100 && health.temp_c > 28);
    assert_int_equal(health.throttle, JM_THROTTLE_POWER_CAP);
    gpus_set("unsupported=utilization,throttle");
    assert_int_equal(card->ops->read_health(card, &health), JM_READ_OK);
    assert_true(isnan(health.busy_pct) && health.throttle == -1 && health.temp_c > 28);
    gpus_set("lost=1");
    assert_int_equal(card->ops->read_health(card, &health), JM_READ_FAILED);
}

static void controls_are_examined_without_a_change(void **state) {
    (void)state;
    struct jm_meter *card = open_card("limit_w=450");
    struct jm_controls controls;
    struct jm_health health;
    card->ops->read_controls(card, &controls);
    assert_true(controls.power_limit == JM_PERMITTED && controls.clock_lock == JM_PERMITTED);
    assert_true(controls.min_limit_w == 200 && controls.max_limit_w == 700 &&
                controls.default_limit_w == 700);
    assert_true(card->ops->read_health(card, &health) == JM_READ_OK && health.power_limit_w == 450);
    gpus_set("set_limit=no_permission");
    card->ops->read_controls(card, &controls);
    assert_true(controls.power_limit == JM_NEEDS_ROOT && controls.clock_lock == JM_NEEDS_ROOT);
    assert_int_equal(sim_calls(gpus_machine, 0, "set_clocks"), 0);
    card = open_card("preset=counterless set_limit=off");
    card->ops->read_controls(card, &controls);
    assert_true(controls.power_limit == JM_NOT_SUPPORTED && controls.clock_lock == JM_NOT_SUPPORTED);
}

static void grace_hopper_is_read_as_a_whole_module(void **state) {
    (void)state;
    struct jm_meter *card = open_card("name='NVIDIA GH200 480GB' field_scope=1");
    double watts = 0;
    assert_int_equal(sim_calls(gpus_machine, 0, "energy,instant"), 0);
    assert_int_equal(card->ops->read_power(card, &watts), JM_READ_OK);
    assert_int_equal(card->ops->read_instant(card, &watts), JM_READ_OK);
    expect_text_has(card->info.note, "whole module");
}

static void a_driver_with_only_the_basic_calls_still_gives_power(void **state) {
    (void)state;
    gpus_create("gpus=1");
    struct jm_nvml *nvml = NULL;
    struct jm_nvml_card found_card = {.name = "Odd \xFF\n"};
    assert_int_equal(jm_nvml_open(JM_NOTICE_ABSENT, &gpus_found, &nvml), JM_OK);
    assert_int_equal(nvml->api.by_index(0, &found_card.device), JM_NVML_SUCCESS);
    nvml->api = (struct jm_nvml_api){.shutdown = nvml->api.shutdown, .power = nvml->api.power};
    assert_int_equal(jm_nvml_add_meter(nvml, &found_card, &gpus_found), JM_OK);
    jm_nvml_release(nvml);
    expect_meters(&gpus_found, "GPU 0 Odd ??");
    struct jm_meter *card = gpus_found.meters.at[0];
    uint64_t energy_uj = 0;
    double watts = 0;
    struct jm_health health;
    struct jm_controls controls;
    assert_int_equal(card->ops->read_counter(card, &energy_uj), JM_READ_UNSUPPORTED);
    assert_int_equal(card->ops->read_instant(card, &watts), JM_READ_UNSUPPORTED);
    assert_int_equal(card->ops->read_health(card, &health), JM_READ_FAILED);
    assert_int_equal(card->ops->read_power(card, &watts), JM_READ_OK);
    card->ops->read_controls(card, &controls);
    assert_true(controls.power_limit == JM_NOT_SUPPORTED && isnan(controls.max_limit_w));
    assert_true(card->info.facts.ceiling_w > 2000 && card->info.facts.power_window_ns == JM_S);
}

static void the_driver_stops_with_the_last_meter(void **state) {
    (void)state;
    struct jm_meter *first = open_card("gpus=2");
    struct jm_nvml *probe = NULL;
    assert_int_equal(jm_nvml_open(JM_NOTICE_ABSENT, &gpus_found, &probe), JM_OK);
    const struct jm_nvml_api api = probe->api;
    jm_nvml_release(probe);
    gpus_found.meters.at[0] = NULL;
    jm_found_free(&gpus_found);
    assert_true(read_counter_uj(first) > 0);
    first->ops->close(first);
    unsigned count = 0;
    assert_int_not_equal(api.count(&count), JM_NVML_SUCCESS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gpu_test(finding_a_card_neither_disturbs_nor_sets_it),
        gpu_test(each_family_gets_its_sensor_and_fragility),
        gpu_test(readings_come_in_microjoules_and_watts),
        gpu_test(failures_leave_the_output_alone_and_pass),
        gpu_test(the_ring_gives_its_newest_samples_without_their_junk),
        gpu_test(health_has_what_the_card_reports_and_nan_for_the_rest),
        gpu_test(controls_are_examined_without_a_change),
        gpu_test(grace_hopper_is_read_as_a_whole_module),
        gpu_test(a_driver_with_only_the_basic_calls_still_gives_power),
        gpu_test(the_driver_stops_with_the_last_meter),
    };
    sim_use_virtual_clock(1000 * JM_S);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
