#include "base/units.h"
#include "meters/powermetrics_totals.h"
#include "platform/files.h"
#include "support/expect.h"

enum { MOST_SAMPLES = 16 };

struct samples {
    struct jm_soc_sample at[MOST_SAMPLES];
    size_t count;
};

static char recording[1 << 17];

static struct samples parse(const char *text, size_t length, size_t piece) {
    struct jm_powermetrics_parser parser = {0};
    struct samples samples = {0};
    for (const char *at = text; at < text + length;) {
        const char *end = at + piece < text + length ? at + piece : text + length;
        while (jm_powermetrics_parse(&parser, &at, end, 1, &samples.at[samples.count])) {
            assert_true(++samples.count < MOST_SAMPLES);
        }
    }
    return samples;
}

static struct samples parse_text(const char *text) {
    return parse(text, strlen(text), 5);
}

static size_t load(const char *path) {
    size_t length = 0;
    if (!jm_read_file(path, recording, sizeof recording, &length)) {
        print_message("%s is absent\n", path);
        skip();
    }
    return length;
}

#define RECORDING(name) load(SHARED_DATA "/hardware/powermetrics/" name)

static void plists_give_the_processors_figures_in_pieces_of_any_size(void **state) {
    (void)state;
    for (size_t piece = 1; piece < sizeof recording; piece *= 7) {
        struct samples got = parse(recording, RECORDING("m1_macos13.plist"), piece);
        assert_true(got.count == 1 && got.at->elapsed_ns == 2019178750);
        expect_near(got.at->energy_j[JM_SOC_CPU], 0.089, 1e-9);
        expect_near(got.at->energy_j[JM_SOC_GPU], 0.031, 1e-9);
        got = parse(recording, RECORDING("m2ultra_macos14.plist"), piece);
        assert_true(got.count == 1 && got.at->elapsed_ns == 1023721416);
        expect_near(got.at->energy_j[JM_SOC_CPU], 0.855, 1e-9);
        /* The "gpu" section says 73.491. */
        expect_near(got.at->energy_j[JM_SOC_GPU], 72.607, 1e-9);
        assert_true(got.at->energy_j[JM_SOC_ANE] == 0 && isnan(got.at->energy_j[JM_SOC_DRAM]));
    }
}

static void text_gives_power_times_elapsed_time(void **state) {
    (void)state;
    const struct samples got = parse(recording, RECORDING("m1_macos12.txt"), 100);
    struct jm_soc_totals totals = {0};
    assert_int_equal(got.count, 10);
    for (size_t i = 0; i < got.count; i++) {
        jm_soc_totals_add(&totals, &got.at[i]);
    }
    expect_near((double)totals.at[10].energy_uj[JM_SOC_CPU], 335212, 1e-4);
    expect_near((double)totals.at[10].energy_uj[JM_SOC_GPU], 40927, 1e-4);
    expect_near((double)totals.at[10].energy_uj[JM_SOC_DRAM], 109045, 1e-4);
}

#define HEADER "*** Sampled system activity (Fri Nov 10 12:37:08 2023 +0100) (500.00ms elapsed) ***\n"
#define PLIST(inside) "<plist version=\"1.0\"><dict><key>elapsed_ns</key><integer>500000000</integer>" inside
#define PROCESSOR(inside) "<key>processor</key><dict>" inside "</dict></dict></plist>"
#define CPU_J "<key>cpu_energy</key><integer>1000</integer>"

static void newer_text_has_the_gpu_twice(void **state) {
    (void)state;
    const struct samples got =
        parse_text(HEADER "CPU Power: 2000 mW\nGPU Power: 400 mW\nANE Power: 0 mW\n"
                          "Combined Power (CPU + GPU + ANE): 2400 mW\nGPU Power: 440 mW\n" HEADER);
    assert_int_equal(got.count, 1);
    expect_near(got.at->energy_j[JM_SOC_GPU], 0.2, 1e-9);
}

static void what_is_doubtful_gives_no_energy(void **state) {
    (void)state;
    static const char *const texts[] = {
        PLIST("<key>is_delta</key><false/>" PROCESSOR(CPU_J)),
        PLIST(PROCESSOR("<key>invalid</key><true/>" CPU_J)),
        PLIST(PROCESSOR("<key>cpu_energy</key><integer>-5</integer>")),
        PLIST(PROCESSOR("<key>cpu_energy</key><integer>18446744073709551615</integer>")),
        PLIST(PROCESSOR("<key>clusters</key><array><dict>" CPU_J "</dict></array>")),
        PLIST("<key>processor</key><dict>" CPU_J) PLIST(""),
        "<plist><dict>" PROCESSOR(CPU_J),
        HEADER "CPU Power: 2 W\nPackage Power: 2 W\n",
        HEADER "Intel energy model derived package power (CPUs+GT+SA): 3.20W\n" HEADER,
    };
    expect_near(parse_text(PLIST(PROCESSOR(CPU_J))).at->energy_j[JM_SOC_CPU], 1, 1e-9);
    for (size_t i = 0; i < JM_COUNT_OF(texts); i++) {
        const struct samples got = parse_text(texts[i]);
        assert_true(got.count == 1 && isnan(got.at->energy_j[JM_SOC_CPU]));
    }
}

static void damage_never_gives_an_impossible_sample(void **state) {
    (void)state;
    static const char whole[] = HEADER "CPU Power: 2000 mW\nPackage Power: 1 mW\n" PLIST(PROCESSOR(CPU_J));
    uint64_t random = 1;
    for (int trial = 0; trial < 20000; trial++) {
        char text[sizeof whole + 600];
        memset(text, 'x', sizeof text);
        memcpy(text + trial % 600, whole, sizeof whole);
        for (int change = 0; change < 6; change++) {
            random = random * UINT64_C(6364136223846793005) + 1442695040888963407;
            text[(random >> 33) % sizeof text] = "<>/\n9-e("[(random >> 20) % 9];
        }
        const struct samples got = parse(text, sizeof text, 64);
        for (size_t i = 0; i < got.count; i++) {
            const double energy_j = got.at[i].energy_j[JM_SOC_CPU];
            assert_true(isnan(energy_j) ||
                        (energy_j >= 0 && energy_j <= 1.001e4 * jm_seconds(got.at[i].elapsed_ns) + 1e-5));
        }
    }
}

/* The worst error, in ms, in the dates of samples 5 to 100, which last 105 ms and may leave gaps. */
static double worst_dating_ms(int64_t gap_ns, int64_t (*arrival_ns)(int number, int64_t end_ns)) {
    struct jm_soc_totals totals = {0};
    double worst_ms = 0;
    for (int number = 1; number <= 100; number++) {
        const int64_t end_ns = JM_S + number * (105 * JM_MS + gap_ns);
        jm_soc_totals_add(&totals, &(struct jm_soc_sample){arrival_ns(number, end_ns), 105 * JM_MS, {0}});
        worst_ms = number < 5 ? 0 : fmax(worst_ms, fabs(jm_seconds(totals.at[number].at_ns - end_ns)) * 1000);
    }
    return worst_ms;
}

static int64_t at_once(int number, int64_t end_ns) {
    (void)number;
    return end_ns;
}

static int64_t often_late(int number, int64_t end_ns) {
    return end_ns + (number % 3 != 0 ? 40 * JM_MS : 0);
}

static int64_t after_a_stop(int number, int64_t end_ns) {
    return number >= 20 && number < 50 ? end_ns + (50 - number) * (105 * JM_MS) : end_ns;
}

static void dates_survive_a_busy_machine_a_backlog_and_drift(void **state) {
    (void)state;
    expect_between(worst_dating_ms(0, often_late), 0, 0.001);
    expect_between(worst_dating_ms(0, after_a_stop), 0, 0.001);
    expect_between(worst_dating_ms(2 * JM_MS, at_once), 0, 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plists_give_the_processors_figures_in_pieces_of_any_size),
        cmocka_unit_test(text_gives_power_times_elapsed_time),
        cmocka_unit_test(newer_text_has_the_gpu_twice),
        cmocka_unit_test(what_is_doubtful_gives_no_energy),
        cmocka_unit_test(damage_never_gives_an_impossible_sample),
        cmocka_unit_test(dates_survive_a_busy_machine_a_backlog_and_drift),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
