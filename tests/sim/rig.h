/* For the simulator's own tests: one machine on the virtual clock, seen through NVML. */
#ifndef JM_SIM_RIG_H
#define JM_SIM_RIG_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/units.h"
#include "sim/nvml_api.h"
#include "sim/sim.h"

/* Sensors update on the whole periods after creation, and calls take no time. */
#define EXACT                                                                                                \
    "counter_phase_ms=0 power_phase_ms=0 ring_phase_ms=0 counter_jitter_ms=0 power_jitter_ms=0 "             \
    "power_noise=0 ring_noise=0 latency_ms=0 other_latency_ms=0 raised_w=0 idle_w=100 counter_j=1000 "

#define assert_near(value, expected, tolerance) check_near(value, expected, tolerance, __LINE__)
#define assert_ok(status) assert_int_equal(status, NVML_SUCCESS)
#define rig_test(test) cmocka_unit_test_teardown(test, stop)

static struct sim *sim;
static struct gpu *gpu;

static inline void check_near(double value, double expected, double tolerance, int line) {
    if (!(fabs(value - expected) <= tolerance)) {
        fail_msg("line %d: %.9g is not within %g of %.9g", line, value, tolerance, expected);
    }
}

static inline int stop(void **state) {
    (void)state;
    if (sim) {
        nvmlShutdown();
        sim_close(sim);
    }
    sim = NULL;
    sim_use_clock(NULL, NULL);
    return 0;
}

static inline void open_machine(const char *settings) {
    sim = sim_create(NULL, settings);
    if (!sim) {
        fail_msg("%s", sim_error());
    }
    assert_ok(nvmlInit_v2());
    assert_ok(nvmlDeviceGetHandleByIndex_v2(0, &gpu));
}

__attribute__((format(printf, 1, 2))) static inline void start(const char *format, ...) {
    char settings[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(settings, sizeof settings, format, arguments);
    va_end(arguments);
    stop(NULL);
    sim_use_virtual_clock(1000 * JM_S);
    open_machine(settings);
}

static inline void set(const char *settings) {
    assert_true(sim_set(sim, settings));
}

static inline int64_t instant_of(double seconds) {
    return sim_created_ns(sim) + jm_nanoseconds(seconds);
}

static inline void wait_until(double seconds) {
    sim_sleep_until(instant_of(seconds));
}

static inline void load_at(double seconds, double watts) {
    assert_true(sim_load_at(sim, 0, watts, instant_of(seconds)));
}

static inline double truth_j(double start_s, double end_s) {
    return sim_true_joules(sim, 0, instant_of(start_s), instant_of(end_s));
}

static inline double counter_at(double seconds) {
    unsigned long long energy_mj = 0;
    wait_until(seconds);
    assert_ok(nvmlDeviceGetTotalEnergyConsumption(gpu, &energy_mj));
    return (double)energy_mj / 1000;
}

static inline double power_at(double seconds) {
    unsigned power_mw = 0;
    wait_until(seconds);
    assert_ok(nvmlDeviceGetPowerUsage(gpu, &power_mw));
    return power_mw / 1000.0;
}

static inline struct gpu_field field_at(double seconds, unsigned id) {
    struct gpu_field field = {.id = id};
    wait_until(seconds);
    assert_ok(nvmlDeviceGetFieldValues(gpu, 1, &field));
    return field;
}

#endif
