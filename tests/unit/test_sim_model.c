/* The simulated card's true power and its sensors, against figures worked out on paper. */
#include "sim/rig.h"

static void truth_is_the_integral_of_the_loads(void **state) {
    (void)state;
    start(EXACT "gpus=2 cpus=1");
    load_at(1, 500);
    load_at(1.25, 0);
    assert_false(sim_load_at(sim, 0, 300, instant_of(1.1)));
    assert_true(sim_load_for(sim, SIM_CPU(0), 120, JM_S));
    assert_true(isnan(truth_j(0, 1)));
    wait_until(2);
    assert_near(truth_j(-1, 1.1), 200 + 50, 1e-9);
    assert_near(sim_true_joules(sim, SIM_ALL_GPUS, instant_of(0), instant_of(2)), 300 + 200, 1e-9);
    assert_near(sim_true_joules(sim, SIM_CPU(0), instant_of(0), instant_of(2)), 120 + 20, 1e-9);
    assert_near(sim_true_joules(sim, SIM_DRAM(0), instant_of(0), instant_of(2)), 10, 1e-9);
    assert_false(sim_load(sim, 2, 100));
    assert_false(sim_load(sim, 0, NAN));
}

static void idle_stays_raised_after_a_load_and_decays(void **state) {
    (void)state;
    start(EXACT "raised_w=30 raised_hold_s=1 raised_decay_s=2");
    load_at(1, 500);
    load_at(2, 0);
    wait_until(60);
    assert_near(truth_j(0, 1), 100, 1e-9);
    assert_near(truth_j(2, 3), 130, 1e-9);
    assert_near(truth_j(3, 5), 200 + 60 * (1 - exp(-1)), 0.05);
    assert_near(truth_j(59, 60), 100, 1e-9);
}

static void the_counter_steps_late_by_its_lag(void **state) {
    (void)state;
    start(EXACT "counter_phase_ms=30 counter_lag_ms=150");
    load_at(0.08, 500);
    assert_near(counter_at(0.079), 1000, 0);
    assert_near(counter_at(0.081), 1010, 1e-9);
    assert_near(counter_at(0.279), 1020, 1e-9);
    assert_near(counter_at(0.281), 1020 + 5 + 25, 1e-9);
}

static void a_counter_can_run_on_or_at_the_wrong_rate(void **state) {
    (void)state;
    start(EXACT "counter_period_ms=0");
    assert_near(counter_at(0.0123), 1001.23, 1e-9);
    set("counter_gain=2 counter_period_ms=10");
    assert_near(counter_at(1.0123), 1201.23, 1e-9);
}

static void jitter_and_delay_move_steps_but_not_the_grid(void **state) {
    (void)state;
    static const struct {
        const char *key;
        double earliest_ms;
    } cases[] = {{"counter_jitter_ms=2", -2}, {"counter_delay_ms=4", 0}};
    for (int i = 0; i < 2; i++) {
        start(EXACT "%s", cases[i].key);
        double low_ms = INFINITY;
        double high_ms = -INFINITY;
        for (int step = 1; step <= 200; step++) {
            const double before_j = counter_at(step * 0.1 - 0.01);
            int tenths = -50;
            while (counter_at(step * 0.1 + tenths * 1e-4) == before_j) {
                tenths++;
            }
            low_ms = fmin(low_ms, tenths / 10.0);
            high_ms = fmax(high_ms, tenths / 10.0);
        }
        assert_near(low_ms, cases[i].earliest_ms, 0.25);
        assert_near(high_ms, cases[i].earliest_ms + 4, 0.25);
    }
}

static double noise_of_steps(int seed) {
    start(EXACT "counter_noise=0.005 seed=%d", seed);
    double squares = 0;
    for (int step = 0; step < 2000; step++) {
        const double before_j = counter_at(step * 0.1);
        squares += pow((counter_at((step + 1) * 0.1) - before_j) / 10 - 1, 2);
    }
    return sqrt(squares / 2000);
}

static void noise_has_its_size_and_follows_the_seed(void **state) {
    (void)state;
    const double noise = noise_of_steps(1);
    assert_near(noise, 0.005, 0.0003);
    assert_true(noise_of_steps(1) == noise);
    assert_true(noise_of_steps(2) != noise);
}

static void a_quarter_time_counter_steps_by_instant_power(void **state) {
    (void)state;
    start(EXACT "counter_window_ms=25");
    load_at(0.01, 600);
    load_at(0.07, 0);
    load_at(0.19, 600);
    assert_near(counter_at(0.1), 1010, 1e-9);
    assert_int_equal(field_at(0.2, FIELD_POWER_INSTANT).value.u32, 300000);
    assert_near(counter_at(0.2), 1010 + 30, 1e-9);
    assert_near(counter_at(1000.2), 1040 + 600000, 1e-3);
}

static void a_harmful_read_loses_the_time_since_the_last_touch(void **state) {
    (void)state;
    start(EXACT "preset=fragile");
    counter_at(0.005);
    field_at(0.012, FIELD_ENERGY);
    field_at(0.043, FIELD_POWER_INSTANT);
    power_at(0.055);
    field_at(0.075, FIELD_POWER_AVERAGE);
    assert_near(sim_lost_joules(sim, 0), 0.5 + 0.7 + 0.3, 1e-9);
    assert_near(counter_at(0.1), 1010 - 1.5, 1e-9);
    assert_near(counter_at(0.2), 1020 - 1.5, 1e-9);
    assert_int_equal(sim_calls(sim, 0, "energy,instant"), 5);
    assert_int_equal(sim_calls(sim, 0, "fields"), 3);
    set("fragile=0");
    counter_at(0.215);
    assert_near(counter_at(0.3), 1030 - 1.5, 1e-9);
}

static void power_is_a_mean_over_its_window(void **state) {
    (void)state;
    start(EXACT);
    load_at(1, 600);
    assert_near(power_at(1.35), 100 + 0.3 * 500, 0);
    start(EXACT "preset=v100 power_period_ms=20 power_lag_ms=7 power_gain=0.9");
    load_at(0.015, 300);
    assert_near(power_at(0.026), 90, 0);
    assert_near(power_at(0.028), 180, 0);
    assert_int_equal(field_at(0.028, FIELD_POWER_AVERAGE).status, NVML_NOT_SUPPORTED);
}

static void the_ring_keeps_its_last_samples_with_unix_stamps(void **state) {
    (void)state;
    start(EXACT "ring=on ring_gain=1.1");
    const unsigned long long epoch_us = 1700000000000000;
    sim_set_unix_offset(sim, (int64_t)epoch_us * JM_US - instant_of(0));
    load_at(9.99, 500);
    wait_until(10.01);
    struct gpu_sample samples[200];
    unsigned count = 0;
    int type = 0;
    assert_ok(nvmlDeviceGetSamples(gpu, SAMPLES_POWER, 0, &type, &count, NULL));
    assert_int_equal(count, 120);
    count = 200;
    assert_ok(nvmlDeviceGetSamples(gpu, SAMPLES_POWER, epoch_us + 9960000, &type, &count, samples));
    assert_int_equal(count, 2);
    assert_int_equal(samples[0].value.u32, 110000);
    assert_int_equal(samples[1].value.u32, 330000);
    assert_int_not_equal(samples[1].value.u64 >> 32, 0);
    assert_int_equal(samples[1].unix_us, epoch_us + 10000000);
    assert_int_equal(nvmlDeviceGetSamples(gpu, SAMPLES_POWER, samples[1].unix_us, &type, &count, samples),
                     NVML_NOT_FOUND);
    set("ring=off");
    assert_int_equal(nvmlDeviceGetSamples(gpu, SAMPLES_POWER, 0, &type, &count, samples), NVML_NOT_SUPPORTED);
}

static void latency_passes_on_the_clock(void **state) {
    (void)state;
    start(EXACT "latency_ms=4 latency_spread=0 other_latency_ms=1");
    assert_near(counter_at(0.099), 1010, 1e-9);
    assert_int_equal(sim_now_ns(), instant_of(0.103));
    power_at(0.2);
    assert_int_equal(sim_now_ns(), instant_of(0.201));
}

static void assert_running(double seconds, double watts, unsigned mhz, unsigned reasons) {
    unsigned clock_mhz = 0;
    unsigned long long bits = 0;
    wait_until(seconds);
    assert_ok(nvmlDeviceGetClockInfo(gpu, CLOCK_SM, &clock_mhz));
    assert_ok(nvmlDeviceGetCurrentClocksEventReasons(gpu, &bits));
    assert_near(truth_j(seconds - 0.1, seconds) * 10, watts, 0.5);
    assert_int_equal(clock_mhz, mhz);
    assert_int_equal(bits, reasons);
}

static void limits_and_locks_cap_power_and_clock(void **state) {
    (void)state;
    start(EXACT);
    assert_running(1, 100, 345, REASON_IDLE);
    load_at(1, 500);
    assert_running(2, 500, 1980, 0);
    assert_int_equal(nvmlDeviceSetPowerManagementLimit(gpu, 199000), NVML_INVALID_ARGUMENT);
    assert_ok(nvmlDeviceSetPowerManagementLimit(gpu, 200000));
    assert_running(3, 200, 990, REASON_POWER_CAP);
    assert_int_equal(field_at(3, FIELD_CAPPED_NS).value.u64, JM_S);
    assert_int_equal(field_at(3, FIELD_LIMIT).value.u32, 200000);
    assert_ok(nvmlDeviceSetGpuLockedClocks(gpu, 495, 495));
    assert_running(4, 125, 495, REASON_CLOCK_SETTING);
    assert_ok(nvmlDeviceResetGpuLockedClocks(gpu));
    set("set_limit=no_permission set_clocks=no_permission");
    assert_int_equal(nvmlDeviceSetPowerManagementLimit(gpu, 700000), NVML_NO_PERMISSION);
    assert_int_equal(nvmlDeviceSetGpuLockedClocks(gpu, 495, 495), NVML_NO_PERMISSION);
    assert_running(5, 200, 990, REASON_POWER_CAP);
}

static int celsius_at(double seconds) {
    struct gpu_temperature temperature = {.version = TEMPERATURE_VERSION};
    wait_until(seconds);
    assert_ok(nvmlDeviceGetTemperatureV(gpu, &temperature));
    return temperature.celsius;
}

static void heat_follows_power_leaks_and_throttles(void **state) {
    (void)state;
    start(EXACT "ambient_c=30 heat_c_per_w=0.1 heat_s=10");
    load_at(0, 500);
    assert_int_equal(celsius_at(0), 40);
    assert_int_equal(celsius_at(10), 65);
    assert_int_equal(celsius_at(200), 80);
    set("leak_w_per_c=1");
    assert_running(400, 490 / 0.9, 1980, 0);
    set("leak_w_per_c=0 throttle_c=50");
    assert_running(600, 200, 990, REASON_THERMAL);
    assert_int_equal(celsius_at(600), 50);
    load_at(600, 0);
    assert_int_equal(celsius_at(800), 40);
}

static void utilization_is_the_share_of_time_under_load(void **state) {
    (void)state;
    start(EXACT);
    load_at(1, 100);
    load_at(1.05, 0);
    load_at(1.1, 400);
    static const struct {
        double at_s;
        unsigned pct;
    } expected[] = {{0.1, 0}, {1.1, 25}, {1.2, 75}, {2, 100}};
    for (int i = 0; i < 4; i++) {
        struct gpu_utilization utilization;
        wait_until(expected[i].at_s);
        assert_ok(nvmlDeviceGetUtilizationRates(gpu, &utilization));
        assert_int_equal(utilization.gpu_pct, expected[i].pct);
    }
}

static void a_week_in_one_jump_is_exact(void **state) {
    (void)state;
    start(EXACT);
    load_at(0.05, 500);
    assert_near(counter_at(604800), 1000 + 500 * 604800.0 - 20, 1e-3);
}

static void old_history_is_exact_or_refused(void **state) {
    (void)state;
    start(EXACT);
    for (int i = 0; i < 300000; i++) {
        load_at(i * 1e-6, i % 2 ? 200 : 600);
        wait_until(i < 200000 ? 0 : (i - 100000) * 1e-6);
    }
    assert_near(counter_at(0.3), 1120, 1e-3);
    assert_near(power_at(0.3), 70 + 120, 0.01);
    assert_near(truth_j(0, 0.3), 120, 1e-6);
    for (int i = 40000; i < 299990; i += 997) {
        assert_near(truth_j(i * 1e-6, (i + 1) * 1e-6) * 1e6, i % 2 ? 200 : 600, 1e-3);
    }
    assert_true(isnan(truth_j(0.01, 0.3)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(truth_is_the_integral_of_the_loads),
        rig_test(idle_stays_raised_after_a_load_and_decays),
        rig_test(the_counter_steps_late_by_its_lag),
        rig_test(a_counter_can_run_on_or_at_the_wrong_rate),
        rig_test(jitter_and_delay_move_steps_but_not_the_grid),
        rig_test(noise_has_its_size_and_follows_the_seed),
        rig_test(a_quarter_time_counter_steps_by_instant_power),
        rig_test(a_harmful_read_loses_the_time_since_the_last_touch),
        rig_test(power_is_a_mean_over_its_window),
        rig_test(the_ring_keeps_its_last_samples_with_unix_stamps),
        rig_test(latency_passes_on_the_clock),
        rig_test(limits_and_locks_cap_power_and_clock),
        rig_test(heat_follows_power_leaks_and_throttles),
        rig_test(utilization_is_the_share_of_time_under_load),
        rig_test(a_week_in_one_jump_is_exact),
        rig_test(old_history_is_exact_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
