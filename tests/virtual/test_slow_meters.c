/* Slow and coarse sensors, read by the real back ends from a stand-in /sys on the virtual clock. */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/text.h"
#include "meters/backends.h"
#include "support/scratch.h"
#include "virtual/rig.h"

enum { MOST_STEPS = 64 };

#define AMD "class/drm/card0/device/"

struct sensor {
    const char *name;
    const char *files[3][2];    /* those that stay as they are */
    const char *power, *energy; /* and those that move */
    const char *power_form, *energy_form;
    double per_w, per_j;
    double period_s, window_s, follow_s; /* follow: the time constant of a filter */
    double idle_w, busy_w;
};

#define BATTERY                                                                                              \
    .files = {{"class/power_supply/BAT0/type", "Battery"},                                                   \
              {"class/power_supply/BAT0/status", "Discharging"}},                                            \
    .power = "class/power_supply/BAT0/power_now", .per_w = 1e6, .idle_w = 6, .busy_w = 50
#define ACPI(window_ms, label)                                                                               \
    .files = {{"class/hwmon/hwmon0/name", "power_meter"},                                                    \
              {"class/hwmon/hwmon0/power1_average_interval", window_ms},                                     \
              {"class/hwmon/hwmon0/power1_oem_info", label}},                                                \
    .power = "class/hwmon/hwmon0/power1_average", .per_w = 1e6
#define CRAY(part)                                                                                           \
    .power = "cray/pm_counters/" part "power", .energy = "cray/pm_counters/" part "energy",                  \
    .power_form = " W", .energy_form = " J 1 us", .per_w = 1, .per_j = 1, .period_s = 0.1
#define RADEON(id)                                                                                           \
    .files = {{AMD "uevent", "DRIVER=amdgpu\nPCI_ID=1002:" id}}, .power = AMD "hwmon/hwmon0/power1_average", \
    .per_w = 1e6, .idle_w = 90, .busy_w = 500
#define MI210 RADEON("740F"), .energy = AMD "hwmon/hwmon0/energy1_input", .period_s = 0.001, .follow_s = 1

static const struct sensor SENSORS[] = {
    {"battery, a moment every 4 s", BATTERY, .period_s = 4},
    {"battery, the mean of 2 s", BATTERY, .period_s = 2, .window_s = 2},
    {"ACPI, 1 s rolling", ACPI("1000", ""), .period_s = 0.05, .window_s = 1, .idle_w = 200, .busy_w = 900},
    {"ACPI, 1 s blocks", ACPI("1000", ""), .period_s = 1, .window_s = 1, .idle_w = 200, .busy_w = 900},
    {"ACPI, 30 s rolling", ACPI("30000", ""), .period_s = 1, .window_s = 30, .idle_w = 200, .busy_w = 900},
    {"Grace, 50 ms", ACPI("50", "Grace Power Socket 0"), .period_s = 0.05, .window_s = 0.05, .idle_w = 40,
     .busy_w = 250},
    {"Cray node", CRAY(""), .idle_w = 200, .busy_w = 900},
    {"Cray memory", CRAY("memory_"), .idle_w = 23, .busy_w = 60},
    {"Jetson",
     {{"bus/i2c/drivers/ina3221x/1-0040/iio:device0/rail_name_0", "VDD_IN"}},
     "bus/i2c/drivers/ina3221x/1-0040/iio:device0/in_power0_input",
     .per_w = 1e3,
     .period_s = 0.2,
     .window_s = 0.2,
     .idle_w = 4,
     .busy_w = 20},
    {"AMD average power", RADEON("744C"), .period_s = 0.1, .window_s = 0.5},
    {"MI210 counter", MI210, .per_j = 1e6},
};

/* The true power is watts[i] from at_s[i] on. */
static struct {
    const struct sensor *sensor;
    const struct jm_meter_ops *real;
    double origin_s, phase_s, at_s[MOST_STEPS], watts[MOST_STEPS];
    size_t steps;
    int power_file, energy_file;
} world;

static double now_s(void) {
    return jm_seconds(sim_now_ns()) - world.origin_s;
}

static double true_j(double to_s) {
    double joules = world.watts[0] * to_s;
    for (size_t i = 1; i < world.steps; i++) {
        joules += (world.watts[i] - world.watts[i - 1]) * fmax(to_s - world.at_s[i], 0);
    }
    return joules;
}

static double shown_w(double at_s) {
    const struct sensor *sensor = world.sensor;
    if (sensor->follow_s == 0) {
        const double window_s = fmax(sensor->window_s, 1e-3);
        return (true_j(at_s) - true_j(at_s - window_s)) / window_s;
    }
    double watts = world.watts[0];
    for (size_t i = 1; i < world.steps && world.at_s[i] < at_s; i++) {
        watts += (world.watts[i] - world.watts[i - 1]) * (1 - exp((world.at_s[i] - at_s) / sensor->follow_s));
    }
    return watts;
}

static void put(int file, double number, const char *form) {
    char line[64];
    const int length =
        snprintf(line, sizeof line, "%20.0f%s\n", floor(number + 1e-6), form != NULL ? form : "");
    assert_true(file < 0 || pwrite(file, line, (size_t)length, 0) == length);
}

static void publish(void) {
    const struct sensor *sensor = world.sensor;
    const double at_s =
        floor((now_s() - world.phase_s) / sensor->period_s) * sensor->period_s + world.phase_s;
    put(world.power_file, shown_w(at_s) * sensor->per_w, sensor->power_form);
    put(world.energy_file, (true_j(at_s) + 1e5) * sensor->per_j + 1000, sensor->energy_form);
}

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    publish();
    return world.real->read_counter(meter, energy_uj);
}

static enum jm_read read_power(struct jm_meter *meter, double *watts) {
    publish();
    return world.real->read_power(meter, watts);
}

static int make_file(const char *name) {
    if (name == NULL) {
        return -1;
    }
    scratch_write("", "%s", name);
    return open(scratch_path("%s", name), O_WRONLY);
}

static struct rig *open_sensor(const struct sensor *sensor, unsigned seed, uint64_t *random) {
    static struct jm_meter_ops ops;
    struct rig *rig = rig_new(seed, "gpus=0");
    assert_int_equal(scratch_open(NULL), 0);
    for (size_t i = 0; i < JM_COUNT_OF(sensor->files) && sensor->files[i][0] != NULL; i++) {
        scratch_write(sensor->files[i][1], "%s", sensor->files[i][0]);
    }
    world.sensor = sensor;
    world.origin_s = jm_seconds(sim_now_ns());
    world.phase_s = rig_random(random, 0, sensor->period_s);
    world.watts[0] = sensor->idle_w * rig_random(random, 1, 1.2);
    world.steps = 1;
    world.power_file = make_file(sensor->power);
    world.energy_file = make_file(sensor->energy);
    publish();
    assert_int_equal(jm_find_amd(&(struct jm_meter_request){.want_gpu = true}, &rig->found), JM_OK);
    assert_int_equal(jm_find_boards(&rig->found), JM_OK);
    assert_int_equal(rig->found.meters.count, 1);
    struct jm_meter *meter = rig->found.meters.at[0];
    meter->info.counted = true;
    world.real = meter->ops;
    ops = (struct jm_meter_ops){.read_counter = meter->ops->read_counter != NULL ? read_counter : NULL,
                                .read_power = read_power,
                                .close = meter->ops->close};
    meter->ops = &ops;
    rig_open(rig);
    return rig;
}

/* A command whose power changes up to a dozen times. Sets the truth. */
static struct rig_figure run(const struct sensor *sensor, unsigned seed, double length_s, double *truth_j) {
    uint64_t random = seed;
    struct rig *rig = open_sensor(sensor, seed, &random);
    const int64_t start_ns = sim_now_ns() + JM_MS;
    const double start_s = now_s() + 1e-3;
    double at_s = 0;
    while (at_s < length_s) {
        world.at_s[world.steps] = start_s + at_s;
        world.watts[world.steps++] = sensor->busy_w * rig_random(&random, 0.5, 1);
        at_s += fmax(rig_random(&random, 0.08, 0.6) * length_s, 0.3);
    }
    world.at_s[world.steps] = start_s + length_s;
    world.watts[world.steps++] = world.watts[0];
    *truth_j = true_j(start_s + length_s) - true_j(start_s);
    const int64_t phase = rig_begin(rig, start_ns, "run");
    rig_end(rig, start_ns + jm_nanoseconds(length_s), phase);
    rig_close(rig);
    const struct rig_figure figure = rig_phase(rig, phase);
    rig_free(rig);
    close(world.power_file);
    close(world.energy_file);
    assert_int_equal(scratch_close(NULL), 0);
    return figure;
}

static void the_bar_holds_the_truth_for_short_and_long_runs(void **state) {
    (void)state;
    static const double lengths_s[] = {0.2, 3, 20, 120};
    static const unsigned trials[] = {20, 20, 10, 5};
    bool holds = true;
    for (const struct sensor *sensor = SENSORS; sensor < SENSORS + JM_COUNT_OF(SENSORS); sensor++) {
        print_message("%-28s", sensor->name);
        double bars = 0;
        for (size_t i = 0; i < JM_COUNT_OF(lengths_s); i++) {
            unsigned held = 0;
            double errors = 0;
            bars = 0;
            for (unsigned trial = 0; trial < trials[i]; trial++) {
                double truth_j = 0;
                const struct rig_figure figure = run(sensor, trial + 1, lengths_s[i], &truth_j);
                assert_true(figure.is_final && !figure.is_partial);
                assert_null(strstr(figure.warnings, "counter_"));
                held += fabs(figure.energy_j - truth_j) <= figure.err_j;
                errors += fabs(figure.energy_j / truth_j - 1) / trials[i];
                bars += figure.err_j / truth_j / trials[i];
            }
            print_message(" | %g s: %u/%u held, off %.1f%%, bar %.1f%%", lengths_s[i], held, trials[i],
                          100 * errors, 100 * bars);
            holds &= held >= trials[i] - trials[i] / 20;
        }
        print_message("\n");
        /* A bar that is always wide would hold too. */
        assert_true(bars < 0.15 || sensor->window_s > 10);
    }
    assert_true(holds);
}

static void expect_caught(double per_j, const char *code) {
    const struct sensor faulty = {"faulty", MI210, .per_j = per_j};
    for (unsigned trial = 0; trial < 4; trial++) {
        double truth_j = 0;
        const struct rig_figure figure = run(&faulty, trial + 1, 60, &truth_j);
        expect_text_has(figure.warnings, code);
        assert_true(fabs(figure.energy_j - truth_j) <= fmin(figure.err_j, 0.1 * truth_j));
    }
}

static void a_faulty_counter_is_caught_by_a_slow_average(void **state) {
    (void)state;
    expect_caught(0, "counter_stuck");
    expect_caught(0.5e6, "counter_mismatch");
    expect_caught(1.5e6, "counter_mismatch");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bar_holds_the_truth_for_short_and_long_runs),
        cmocka_unit_test(a_faulty_counter_is_caught_by_a_slow_average),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
