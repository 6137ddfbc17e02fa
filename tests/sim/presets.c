#include <string.h>

#include "config.h"

static const char common[] =
    "driver_version=580.65.06 raised_w=25 raised_hold_s=1.5 counter_j=692832.932 counter_period_ms=100 "
    "counter_jitter_ms=0.5 counter_gain=1 sweep_ms=20 power_period_ms=100 power_jitter_ms=0.5 "
    "power_window_ms=1000 power_noise=0.003 power_gain=1 instant_window_ms=100 average_window_ms=1000 "
    "busy_window_ms=200 ring=off ring_period_ms=20 ring_window_ms=20 ring_noise=0.003 ring_gain=1 "
    "ring_entries=120 ring_junk=1 latency_ms=0.8 other_latency_ms=0.1 latency_before=0.5 latency_spread=0.2 "
    "ambient_c=28 heat_c_per_w=0.07 heat_s=15 throttle_c=87 min_limit_w=100 idle_clock_mhz=345 "
    "error_calls=all";

/* A processor's counter runs on, and the program that writes /sys gives it its steps. */
#define PROCESSOR "raised_w=0 counter_j=1000 counter_period_ms=0 heat_c_per_w=0 max_clock_mhz=3000 "

static const struct {
    const char *name, *settings;
} presets[] = {
    {"h100", "name='NVIDIA H100 80GB HBM3' architecture=hopper compute_major=9 cores=16896 idle_w=70 "
             "instant_window_ms=25 default_limit_w=700 min_limit_w=200 max_limit_w=700 max_clock_mhz=1980 "
             "base_clock_mhz=1590 memory_clock_mhz=2619"},
    {"a100",
     "name='NVIDIA A100-SXM4-80GB' architecture=ampere compute_major=8 cores=6912 idle_w=60 "
     "counter_period_ms=101.15 power_period_ms=101.15 power_window_ms=25 instant_window_ms=25 average=off "
     "default_limit_w=400 max_limit_w=400 max_clock_mhz=1410 base_clock_mhz=1275 memory_clock_mhz=1593"},
    {"v100",
     "name='Tesla V100-SXM2-32GB' architecture=volta compute_major=7 cores=5120 idle_w=40 "
     "counter_period_ms=19.94 power_period_ms=19.94 power_window_ms=10 instant_window_ms=10 average=off "
     "default_limit_w=300 max_limit_w=300 max_clock_mhz=1530 base_clock_mhz=1290 memory_clock_mhz=877"},
    {"rtx4090", "name='NVIDIA GeForce RTX 4090' architecture=ada compute_major=8 compute_minor=9 cores=16384 "
                "idle_w=20 fragile=1 ring=on sweep_wait_ms=5 counter_lag_ms=17 default_limit_w=450 "
                "min_limit_w=150 max_limit_w=600 "
                "max_clock_mhz=3105 base_clock_mhz=2235 memory_clock_mhz=10501"},
    {"fragile",
     "name='NVIDIA X900' architecture=future compute_major=14 cores=20480 idle_w=60 fragile=1 ring=on "
     "default_limit_w=700 max_limit_w=700 max_clock_mhz=2400 base_clock_mhz=1800 "
     "memory_clock_mhz=3000"},
    {"counterless",
     "name='Tesla P100-PCIE-16GB' architecture=pascal compute_major=6 cores=3584 idle_w=30 "
     "counter=not_supported power_period_ms=20 power_window_ms=10 instant_window_ms=10 average=off "
     "set_clocks=not_supported default_limit_w=250 max_limit_w=250 max_clock_mhz=1328 "
     "base_clock_mhz=1189 memory_clock_mhz=715"},
    {"cpu", PROCESSOR "idle_w=20 default_limit_w=10000"},
    {"dram", PROCESSOR "idle_w=5 default_limit_w=10000"},
};

static bool set_all(struct config *config, const char *text) {
    struct setting setting;
    int found = 0;
    while ((found = setting_next(&text, &setting)) > 0 && config_set(config, setting.key, setting.value)) {
    }
    return found == 0;
}

bool config_preset(struct config *config, const char *name) {
    for (size_t i = 0; i < sizeof presets / sizeof *presets; i++) {
        if (strcmp(presets[i].name, name) == 0) {
            *config = (struct config){.counter.phase_ns = -1, .power.phase_ns = -1, .ring.phase_ns = -1};
            return set_all(config, common) && set_all(config, presets[i].settings);
        }
    }
    return fail_with("unknown preset '%s': use h100, a100, v100, rtx4090, fragile or counterless", name);
}
