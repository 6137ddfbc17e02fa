/* The forms of a wall-meter log that are read, and those that are refused. */
#include <math.h>

#include "support/scratch.h"
#include "wall/wall.h"

/* 2025-08-17 14:05:30 UTC */
#define START 1755439530.0
#define NO_DATE (-1.0)

/* Every log here holds 1200 W, 1800.5 W and 1199 W, 6 s apart, or the same energy in another way. */
#define WH (1500.0 * 12 / 3600)

struct good {
    const char *text;
    double started_at;
    struct wall_options options;
};

static const struct wall_unit KILOWATT = {"kW", 1e3, false};

static bool read_whole(const char *text, size_t length, const struct wall_options *options,
                       struct wall_log *log, struct wall_energy *energy) {
    return wall_read(text, length, options, log) &&
           wall_energy_between(log, wall_first_s(log), wall_last_s(log), energy);
}

static void expect_read(const struct good *good, size_t length) {
    struct wall_log log;
    struct wall_energy energy = {0};
    if (!read_whole(good->text, length, &good->options, &log, &energy)) {
        fail_msg("%s\nwas refused: %s", good->text, jm_last_error());
    } else if (fabs(energy.wh - WH) > 1e-6 ||
               fabs((log.is_dated ? wall_first_s(&log) : NO_DATE) - good->started_at) > 1e-3) {
        fail_msg("%s\ngave %.6f Wh from %.3f", good->text, energy.wh, wall_first_s(&log));
    }
    wall_log_free(&log);
}

#define ISO(a, b, c) "2025-08-17 14:05:30" a "\n2025-08-17 14:05:36" b "\n2025-08-17 14:05:42" c "\n"
#define WATTS ISO(",1200", ",1800.5", ",1199")
#define AT(before, after)                                                                                    \
    "time,W\n" before "30" after ",1200\n" before "36" after ",1800.5\n" before "42" after ",1199\n"

static void tables_are_read_however_they_are_laid_out(void **state) {
    (void)state;
    static const struct good logs[] = {
        {"time,watts\n" WATTS, START, {0}},
        {"\xef\xbb\xbfTime,Power (W)\r\n" ISO(",1200\r", ",1800.5\r", ",1199\r"), START, {0}},
        {"sep=;\nZeit;Wirkleistung [W]\n" ISO(";1.200,0", ";1.800,5", ";1.199,0"), START, {0}},
        {"Heure\tPuissance (W)\n" ISO("\t1\xa0"
                                      "200",
                                      "\t1\u202f800,5", "\t1 199"),
         START,
         {0}},
        {"time | power_w\n" ISO(" | 1'200", " | 1'800.5", " | 1'199"), START, {0}},
        {"\"time\",\"activePowerW\"\n" ISO(",\"1,200.0\"", ",\"1,800.5\"", ",=\"1199\""), START, {0}},
        {"Power log, rack 3\nExported,2025-09-01 10:00,7\n\n,,\ntime,W\n\n" WATTS ",\nAverage,1400\n",
         START,
         {0}},
        {"Device,Start time,Rated power\nplug,2025-01-01 00:00,3680\ntime,W,V\n" ISO(
             ",1200,230", ",1800.5,230", ",1199,230"),
         START,
         {0}},
        {"Export date,Power log\ntime,W\n" WATTS, START, {0}},
        {"time;voltage;power\n;V;kW\n" ISO(";230;1,2", ";230;1,8005", ";230;1,199"), START, {0}},
        {"time,Power factor,Max power (W),Power\n" ISO(",0.9,2000,1200", ",0.9,2000,1800.5",
                                                       ",0.9,2000,1199"),
         START,
         {0}},
        {"time,power,note\n" ISO(",1200,\"a,\nb\"", ",1800.5,\"5\"\"\"", ",1199"), START, {0}},
        {ISO(",1.2 kW", ",1800.5W", ",1199000 mW"), START, {0}},
        {"time,value,unit\n" ISO(",1.2,kW", ",1.8005,kW", ",1199,W"), START, {0}},
        {"time,Power \uff08kW\uff09\n" ISO(",1.2e0", ",1.8005", ",+1.199"), START, {0}},
        {"time W\n0 1200\n6   1800.5\n12 1199\n", NO_DATE, {0}},
        {"time,W\n12,1199\n6,1800.5\n0,1200\n", NO_DATE, {0}},
        {"time,W\n0,1200\n# paused\ntime,W\n3,n/a\n6,1800.5\n6,1800.5\n12,1199\n18", NO_DATE, {0}},
        {"time,W\n0,1200\n6,1800.5\n12,1199\n18,1", NO_DATE, {.is_growing = true}},
        {"time,Energy (kWh)\n" ISO(",12.000", ",12.002", ",12.005"), START, {0}},
        {"time;kW h\n" ISO(";12,000", ";12,002", ";12,005"), START, {0}},
        {"time,watt-hours\n" ISO(",0", ",2", ",5"), START, {0}},
        {"time,energy_j\n" ISO(",1000", ",9000", ",19000"), START, {0}},
        {"time,Wh,W\n" ISO(",0,1200", ",0,1800.5", ",0,1199"), START, {0}},
        {"entity_id,state,last_changed\nsensor.j_power,1200,2025-08-17T14:05:30Z\nsensor.j_power,1800,2025-"
         "08-17T14:05:36Z\nsensor.j_power,0,2025-08-17T14:05:42Z",
         START,
         {0}},
        {"Time,08-07-2025 14:05:30.000,Watts,1200.000,Volts,230\nTime,08-07-2025 "
         "14:05:36.000,Watts,1800.500,Volts,230\nTime,08-07-2025 "
         "14:05:39.000,Watts,-1.000,Volts,230\nTime,08-07-2025 14:05:42.000,Watts,1199.000,Volts,230\n",
         START - 10 * 86400,
         {0}},
        {"#h,-,18,W,V\n#d,-,18,12000,1203,0;\r\n#d,-,18,18005,1203,0;\r\n#d,-,18,11990,1203,0;\r\n",
         NO_DATE,
         {.period_s = 6}},
    };
    for (size_t i = 0; i < JM_COUNT_OF(logs); i++) {
        expect_read(&logs[i], strlen(logs[i].text));
    }
}

static void times_are_read_however_they_are_spelled(void **state) {
    (void)state;
    static const struct good logs[] = {
        {AT("2025-08-17T16:05:", ".000+02:00"), START, {0}},
        {AT("2025-08-17 10:05:", " -0400"), START, {0}},
        {AT("2025/8/17 16:05:", " CEST"), START, {0}},
        {AT("17.08.2025 14:05:", ""), START, {0}},
        {AT("07.08.25 14:05:", ""), START - 10 * 86400, {0}},
        {AT("17/08/2025 14:05:", ""), START, {0}},
        {AT("08/08/2025 14:05:", ""), START - 9 * 86400, {0}},
        {AT("8/17/25 2:05:", " PM"), START, {0}},
        {AT("8/17/2025 12:05:", " a.m."), START - 14 * 3600, {0}},
        {AT("\"Aug 17, 2025 2:05:", "\u202fPM\""), START, {0}},
        {AT("17-Aug-25 14:05:", ""), START, {0}},
        {AT("17 août 2025 14.05.", ""), START, {0}},
        {AT("Sun Aug 17 14:05:", " UTC 2025"), START, {0}},
        {AT("Sun Aug 17 2025 16:05:", " GMT+0200 (Central European Summer Time)"), START, {0}},
        {AT("14:05:", " 17-08-2025"), START, {0}},
        {AT("2025年8月17日 14:05:", ""), START, {0}},
        {AT("20250817T1405", "Z"), START, {0}},
        {AT("202508171405", ""), START, {0}},
        {AT("17554395", ""), START, {0}},
        {AT("17554395", "000"), START, {0}},
        {AT("17554395", "000000000"), START, {0}},
        {"Time (UTC+2),W\n" WATTS, START - 7200, {.zone = {.fixed_offset_s = 3600}}},
        {"time,W\n" WATTS, START - 3600, {.zone = {.fixed_offset_s = 3600}}},
        {"Date,Time,W\n17/08/2025,23:59:54,1200\n18/08/2025,00:00:00,1800.5\n18/08/2025,00:00:06,1199\n",
         START + 35664,
         {0}},
        {"time,W\n45886.5871527778,1200\n45886.5872222222,1800.5\n45886.5872916667,1199\n", START, {0}},
        {"time,W\n23:59:54,1200\n00:00:00,1800.5\n00:00:06,1199\n", NO_DATE, {0}},
        {"elapsed_ms,W\n0,1200\n6000,1800.5\n12000,1199\n", NO_DATE, {0}},
        {"Time (min);W\n0;1200\n0,1;1800,5\n0,2;1199\n", NO_DATE, {0}},
        {AT("07/08/2025 14:05:", ""), START - 10 * 86400, {.run_at = START - 10 * 86400}},
    };
    for (size_t i = 0; i < JM_COUNT_OF(logs); i++) {
        expect_read(&logs[i], strlen(logs[i].text));
    }
}

static void wide_encodings_are_read_with_and_without_a_mark(void **state) {
    (void)state;
    static const char text[] = "?time,W\n" WATTS;
    for (size_t width = 2; width <= 4; width += 2) {
        for (int big_endian = 0; big_endian < 2; big_endian++) {
            char wide[4 * sizeof text] = {0};
            for (size_t i = 0; text[i] != '\0'; i++) {
                wide[i * width + (big_endian ? width - 1 : 0)] = (char)(i == 0 ? '\xff' : text[i]);
            }
            wide[big_endian ? width - 2 : 1] = '\xfe';
            expect_read(&(struct good){wide, START, {0}}, width * strlen(text));
            if (width == 2) {
                expect_read(&(struct good){wide + 2, START, {0}}, 2 * strlen(text) - 2);
            }
        }
    }
}

static void expect_refused(const char *text, const struct wall_options *options, const char *cause) {
    struct wall_log log;
    struct wall_energy energy = {0};
    if (read_whole(text, strlen(text), options, &log, &energy)) {
        fail_msg("%s\nwas read as %.6f Wh", text, energy.wh);
    }
    expect_text_has(jm_last_error(), cause);
    wall_log_free(&log);
}

static void an_ambiguous_log_is_refused_until_the_named_flag_settles_it(void **state) {
    (void)state;
    static const struct {
        const char *flag;
        struct good settled;
    } logs[] = {
        {"--wall-date-order", {AT("07/08/2025 14:05:", ""), START - 10 * 86400, {.date_order = WALL_DMY}}},
        {"--wall-date-order", {AT("25-08-17 14:05:", ""), START, {.date_order = WALL_YMD}}},
        {"--wall-decimal", {"time;W\n" ISO(";1.200", ";1.800", ";1.200"), START, {.decimal_mark = ','}}},
        {"--wall-decimal",
         {"time,W\n" ISO(",\"1,200\"", ",\"1,800\"", ",\"1,200\""), START, {.decimal_mark = '.'}}},
        {"--wall-decimal", {"time,W\n" ISO(",900", ",2.100", ",900"), START, {.decimal_mark = ','}}},
        {"--wall-unit", {"time,value\n" ISO(",1.2", ",1.8", ",1.2"), START, {.unit = &KILOWATT}}},
        {"--wall-unit", {"time,power\n" ISO(",1.2", ",1.8", ",1.2"), START, {.unit = &KILOWATT}}},
        {"--wall-unit", {ISO(",1.2", ",1.8", ",1.2"), START, {.unit = &KILOWATT}}},
        {"--wall-column",
         {"time,L1 (W),L2 (W)\n" ISO(",1,1200", ",1,1800", ",1,1200"), START, {.column = "l2 w"}}},
        {"--wall-column",
         {ISO(",230,1.2", ",230,1.8", ",230,1.2"), START, {.column = "3", .unit = &KILOWATT}}},
        {"--wall-entity",
         {"t,device,channel,W\n0,x,a,1\n0,x,b,1500\n12,x,a,1\n12,x,b,1500\n", NO_DATE, {.entity = "b"}}},
        {"--wall-entity", {"t,name,W\n0,idle,1500\n12,busy,1500\n", NO_DATE, {.entity = "all"}}},
        {"--wall-zone", {AT("2025-08-17 19:35:", " IST"), START, {.zone = {NULL, 19800, true}}}},
        {"--wall-zone", {"time,W\n" ISO("Z,1200", ",1800", "Z,1200"), START, {.zone = {NULL, 0, true}}}},
        {"--wall-time-unit", {"time,W\n0,1500\n12000,1500\n", NO_DATE, {.time_unit_s = 1e-3}}},
        {"--wall-time-unit", {AT("05:", ""), NO_DATE, {.time_unit_s = 60}}},
        {"--wall-period", {"W\n1200\n1800\n1200\n", NO_DATE, {.period_s = 6}}},
        {"--wall-period",
         {"time,W\n8/17/2025 14:05,1200\n8/17/2025 14:05,1800\n8/17/2025 14:06,1200\n",
          NO_DATE,
          {.period_s = 6}}},
        {"--wall-max-gap", {"t,W\n0,1500\n0.5,1500\n1,1500\n12,1500\n", NO_DATE, {.max_gap_s = 11}}},
        {"--wall-max-gap",
         {"last_changed,W\n0,1500\n1,unavailable\n2,unknown\n12,1500\n", NO_DATE, {.max_gap_s = 11}}},
        {"--wall-rows held", {"t,W\n0,0\n0.5,0\n1,0\n2,1800\n12,7\n", NO_DATE, {.rows = WALL_HELD}}},
        {"--wall-rows resetting", {"time,Wh\n" ISO(",100", ",103", ",2"), START, {.rows = WALL_RESETTING}}},
        {"--wall-rows interval", {"time,Wh\n" ISO(",9", ",2", ",3"), START, {.rows = WALL_INTERVAL}}},
        {"--wall-rows interval", {"time,Wh\n" ISO(",2.5", ",2.5", ",2.5"), START, {.rows = WALL_INTERVAL}}},
    };
    for (size_t i = 0; i < JM_COUNT_OF(logs); i++) {
        expect_refused(logs[i].settled.text, &(struct wall_options){0}, logs[i].flag);
        expect_read(&logs[i].settled, strlen(logs[i].settled.text));
    }
}

static void a_faulty_log_is_refused_with_its_cause(void **state) {
    (void)state;
    static const char *const logs[][2] = {
        {"", "fewer than two"},
        {"time,W\n0,5\n", "fewer than two"},
        {"time,W\n" ISO(",", ",", ","), "headings on line 1"},
        {"PK\3\4", "workbook"},
        {"\x1f\x8b", "compressed"},
        {"\1\2\3\4\5", "not text"},
        {"[{\"power\": 5}]", "JSON"},
        {"time,W\n" ISO(",1200,5", ",1800,5", ",1199,5"), "line 2 has 3 cells"},
        {"time,W\n" ISO(",1200", ",about 3", ",1199"), "line 3: 'about 3'"},
        {"time,W\n" ISO(",1200", ",inf", ",1199"), "line 3: 'inf'"},
        {"time,W\n" ISO(",1200", ",-1800", ",1199"), "negative"},
        {"time;W\n" ISO(";1.5", ";1,5", ";2"), "line 2 has a decimal point, and line 3 a decimal comma"},
        {"time,W\n" WATTS "2025-08-17 14:05:39,5\n", "line 5: the time goes back by 3 s"},
        {"time,W\n" WATTS "2025-02-30 14:05:48,5\n", "no date in the calendar"},
        {"time,W\n" WATTS "2025-08-17 14:65:48,5\n", "line 5"},
        {"time,W\n" WATTS "1755439548,5\n", "write all times alike"},
        {"time,W\n13/08/2025 14:05:30,5\n08/14/2025 14:05:30,5\n", "another order"},
        {"time,W\n" WATTS "time,kW\n2025-08-17 14:05:48,1.2\n", "a second table"},
        {"time,value\n" ISO(",1 W", ",2 Wh", ",3 W"), "earlier rows are in W"},
        {"time,value,unit\n" ISO(",230,V", ",230,V", ",230,V"), "'V' is no unit"},
        {"time,Power (VA)\n" ISO(",1200", ",1800", ",1199"), "--wall-column"},
        {"time,Power (W x10)\n" ISO(",1200", ",1800", ",1199"), "--wall-unit"},
        {"Unit: kW\ntime,power\n" ISO(",12", ",18", ",11"), "--wall-unit"},
        {"time,energy\n" ISO(",12", ",18", ",19"), "--wall-unit"},
        {"time,Power consumption\n" ISO(",12", ",18", ",19"), "like a running total"},
        {"entity_id,state,last_changed\nsensor.energy,5,2025-08-17T14:05:30Z\nsensor.energy,6,2025-08-17T14:"
         "06:30Z\n",
         "--wall-unit"},
    };
    for (size_t i = 0; i < JM_COUNT_OF(logs); i++) {
        expect_refused(logs[i][0], &(struct wall_options){0}, logs[i][1]);
    }
}

/* Central Europe in 2025. */
static long summer_time_offset_s(int64_t unix_s) {
    return unix_s >= 1743296400 && unix_s < 1761440400 ? 7200 : 3600;
}

static void a_change_of_the_clocks_is_followed_or_refused(void **state) {
    (void)state;
    const struct wall_options local = {.zone = {.offset_at = summer_time_offset_s}};
    const struct good spring = {
        "time,W\n2025-03-30 01:59:54,1200\n2025-03-30 03:00:00,1800\n2025-03-30 03:00:06,1200\n", 1743296394,
        local};
    const struct good autumn = {
        "time,W\n2025-10-26 02:59:54,1200\n2025-10-26 02:00:00,1800\n2025-10-26 02:00:06,1200\n", 1761440394,
        local};
    expect_read(&spring, strlen(spring.text));
    expect_read(&autumn, strlen(autumn.text));
    expect_refused(autumn.text, &(struct wall_options){0}, "daylight saving, give --wall-zone");
    expect_refused(AT("2025-10-26 02:05:", ""), &local, "came twice");
    expect_refused(AT("2025-03-30 02:05:", ""), &local, "was skipped");
}

static struct wall_energy energy_of(const char *text, double from_s, double to_s) {
    struct wall_log log;
    struct wall_energy energy = {NAN, NAN};
    if (wall_read(text, strlen(text), &(struct wall_options){0}, &log) && wall_covers(&log, from_s, to_s)) {
        wall_energy_between(&log, from_s, to_s, &energy);
    }
    wall_log_free(&log);
    return energy;
}

static void a_stretch_gets_its_own_part_of_the_log(void **state) {
    (void)state;
    static const char ramp[] = "s,W\n0,0\n10,3600\n20,3600\n",
                      total[] = "s,Wh\n0,9\n1,0\n2,1\n3,2\n99,98\n100,99\n";
    assert_true(fabs(energy_of(ramp, 5, 15).wh - 8.75) < 1e-9);
    assert_true(fabs(energy_of("last_changed,W\n0,0\n10,3600\n20,0\n", 5, 15).wh - 5) < 1e-9);
    /* The power may have risen at 5 s or at 10 s. */
    assert_true(energy_of(ramp, 5, 15).err_wh >= 3.75 && energy_of(ramp, 10, 20).err_wh < 0.01);
    assert_true(fabs(energy_of(ramp, 10, 20.1).wh - 10.1) < 1e-9);
    assert_true(isnan(energy_of(ramp, 10, 21).wh) && isnan(energy_of(ramp, -1, 10).wh));
    /* A reset outside the stretch does no harm, nor does a gap well inside it. */
    assert_true(fabs(energy_of(total, 1.5, 99.5).wh - 98) < 1e-9);
    assert_true(isnan(energy_of(total, 1.5, 50).wh) && isnan(energy_of(total, 0, 3).wh));
}

static void a_typed_figure_is_as_coarse_as_its_last_digit(void **state) {
    (void)state;
    struct wall_energy energy;
    assert_true(wall_typed_energy("12,5", &energy) && energy.wh == 12.5 && fabs(energy.err_wh - 0.1) < 1e-12);
    assert_true(wall_typed_energy("1.250 kWh", &energy) && energy.wh == 1250 &&
                fabs(energy.err_wh - 1) < 1e-12);
    static const char *const bad[] = {"", "1,250", "-3", "12 W", "nan", "1e99"};
    for (size_t i = 0; i < JM_COUNT_OF(bad); i++) {
        assert_false(wall_typed_energy(bad[i], &energy));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_read_however_they_are_laid_out),
        cmocka_unit_test(times_are_read_however_they_are_spelled),
        cmocka_unit_test(wide_encodings_are_read_with_and_without_a_mark),
        cmocka_unit_test(an_ambiguous_log_is_refused_until_the_named_flag_settles_it),
        cmocka_unit_test(a_faulty_log_is_refused_with_its_cause),
        cmocka_unit_test(a_change_of_the_clocks_is_followed_or_refused),
        cmocka_unit_test(a_stretch_gets_its_own_part_of_the_log),
        cmocka_unit_test(a_typed_figure_is_as_coarse_as_its_last_digit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
