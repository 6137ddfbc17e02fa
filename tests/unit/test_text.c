#include "base/text.h"
#include "base/units.h"
#include "support/scratch.h"

#include <locale.h>
#include <wchar.h>

static void numbers_are_plain_decimals(void **state) {
    (void)state;
    static const struct {
        const char *text;
        double value;
    } good[] = {
        {"12", 12}, {"-.5", -0.5}, {"+3.", 3}, {"0.1", 0.1}, {"2.3283064365386962890625e-10", 0x1p-32}};
    static const char *const bad[] = {"",     ".",   "-",   " 1", "1 ",    "1,5",
                                      "0x10", "inf", "nan", "1e", "1e999", "1.2.3"};
    double value = 0;
    for (size_t i = 0; i < JM_COUNT_OF(good); i++) {
        assert_true(jm_parse_number(good[i].text, &value) && value == good[i].value);
    }
    for (size_t i = 0; i < JM_COUNT_OF(bad); i++) {
        assert_false(jm_parse_number(bad[i], &value));
        assert_true(value == 0x1p-32);
    }
}

/* Few machines have such a locale installed, so the test compiles its own. */
static bool use_decimal_commas(void) {
    scratch_write("LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n",
                  "source");
    setenv("LOCPATH", scratch_path("."), 1);
    /* NOLINTNEXTLINE(cert-env33-c): a fixed command */
    const int status = system("cd \"$LOCPATH\" && localedef -c -i ./source ./comma 2>/dev/null");
    const bool used = status != -1 && setlocale(LC_NUMERIC, "comma") != NULL;
    unsetenv("LOCPATH");
    return used;
}

static void numbers_ignore_a_locale_with_decimal_commas(void **state) {
    (void)state;
    if (!use_decimal_commas()) {
        print_message("skipped: localedef cannot make a locale here (Debian: locales)\n");
        skip();
    }
    assert_string_equal(localeconv()->decimal_point, ",");
    double value = 0;
    const bool point = jm_parse_number("0.25", &value), comma = jm_parse_number("0,5", &value);
    setlocale(LC_NUMERIC, "C");
    assert_true(point && !comma && value == 0.25);
}

static void whole_numbers_stop_at_64_bits(void **state) {
    (void)state;
    uint64_t value = 0;
    assert_true(jm_parse_unsigned("18446744073709551615", &value) && value == UINT64_MAX);
    assert_false(jm_parse_unsigned("18446744073709551616", &value));
    assert_false(jm_parse_unsigned("-1", &value));
    assert_false(jm_parse_unsigned("", &value));
}

static void durations_take_units(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t ns;
    } good[] = {{"0.1", 100 * JM_MS},
                {"100ms", 100 * JM_MS},
                {"60s", 60 * JM_S},
                {"5m", 300 * JM_S},
                {"1.5 h", 5400 * JM_S},
                {"250us", 250 * JM_US},
                {"0", 0}};
    static const char *const bad[] = {"", "ms", "-1", "1 ", "1x", "1e30", "0,1", "1ms2"};
    int64_t ns = -1;
    for (size_t i = 0; i < JM_COUNT_OF(good); i++) {
        assert_true(jm_parse_duration(good[i].text, &ns));
        assert_int_equal(ns, good[i].ns);
    }
    for (size_t i = 0; i < JM_COUNT_OF(bad); i++) {
        assert_false(jm_parse_duration(bad[i], &ns));
    }
}

static void copies_never_split_a_character(void **state) {
    (void)state;
    static const char text[] = "a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x94\x8B";
    static const size_t kept[] = {0, 1, 1, 3, 3, 3, 6, 6, 6, 6, 10};
    for (size_t room = 0; room < JM_COUNT_OF(kept); room++) {
        char copy[16], formatted[16];
        assert_int_equal(jm_copy_text(copy, room + 1, text), room == 10);
        assert_int_equal(jm_format_text(formatted, room + 1, "%s", text), room == 10);
        assert_int_equal(strlen(copy), kept[room]);
        assert_string_equal(copy, formatted);
    }
}

static bool libc_accepts(const char *text) {
    wchar_t wide[8] = {0};
    const size_t count = mbstowcs(wide, text, JM_COUNT_OF(wide));
    bool in_unicode = count != (size_t)-1;
    for (size_t i = 0; in_unicode && i < count; i++) {
        in_unicode = wide[i] <= 0x10FFFF;
    }
    return in_unicode;
}

static void repair_agrees_with_the_c_library(void **state) {
    (void)state;
    static const char edges[] = "a\x7F\x80\x8F\x90\x9F\xA0\xBF\xC0\xC2\xDF\xE0\xED\xEF\xF0\xF4";
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (unsigned pick = 0; pick < 1 << 16; pick++) {
        const char text[] = {edges[pick & 15], edges[pick >> 4 & 15], edges[pick >> 8 & 15],
                             edges[pick >> 12], 0};
        char repaired[sizeof text];
        memcpy(repaired, text, sizeof text);
        assert_true(libc_accepts(jm_repair_utf8(repaired)));
        assert_int_equal(strcmp(repaired, text) == 0, libc_accepts(text));
    }
}

static void a_complaint_is_one_short_line(void **state) {
    (void)state;
    jm_complain_about("a\nb\xFF", "is bad");
    assert_string_equal(jm_last_error(), "'a?b?' is bad");
    char long_value[5000] = {0};
    memset(long_value, 'x', sizeof long_value - 1);
    jm_complain_about(long_value, "is bad");
    expect_text_has(jm_last_error(), "x...' is bad");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_plain_decimals),
        scratch_test(numbers_ignore_a_locale_with_decimal_commas),
        cmocka_unit_test(whole_numbers_stop_at_64_bits),
        cmocka_unit_test(durations_take_units),
        cmocka_unit_test(copies_never_split_a_character),
        cmocka_unit_test(repair_agrees_with_the_c_library),
        cmocka_unit_test(a_complaint_is_one_short_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
