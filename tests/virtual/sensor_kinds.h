/* Each kind of sensor that the simulator has, with what a probe should find of it. */
#ifndef VIRTUAL_SENSOR_KINDS_H
#define VIRTUAL_SENSOR_KINDS_H

struct sensor_kind {
    const char *machine, *sensor;
    double period_ms, window_ms, lag_ms;
};

static const struct sensor_kind SENSOR_KINDS[] = {
    {"preset=h100", "counter", 100, 100, 0},
    {"preset=h100", "power", 100, 1000, 0},
    {"preset=h100", "instant", 100, 25, 0},
    {"preset=h100 counter_window_ms=25", "counter", 100, 25, 0},
    {"preset=h100 counter_period_ms=103.1 counter_lag_ms=40 counter_noise=0.005", "counter", 103.1, 103.1,
     40},
    {"preset=h100 latency_ms=4", "counter", 100, 100, 0},
    {"preset=h100 power_noise=0 power_window_ms=100 power_lag_ms=130", "power", 100, 100, 130},
    {"preset=h100 power_period_ms=500", "power", 500, 1000, 0},
    {"preset=a100", "counter", 101.15, 101.15, 0},
    {"preset=a100", "power", 101.15, 25, 0},
    {"preset=v100", "counter", 19.94, 19.94, 0},
    {"preset=v100", "power", 19.94, 10, 0},
    {"preset=rtx4090", "instant", 100, 100, 0},
    {"preset=rtx4090", "ring", 20, 20, 0},
    {"preset=fragile ring_window_ms=5 ring_lag_ms=30", "ring", 20, 5, 30},
    {"preset=counterless", "power", 20, 10, 0},
};

#endif
