#include "base/text.h"
#include "base/units.h"
#include "platform/files.h"
#include "session/carbon.h"
#include "support/scratch.h"

#include <math.h>
#include <sys/stat.h>

/* Keys and values in turn, then NULL. */
static struct jm_options resolve_pairs(const char *const *pairs) {
    jm_options *given = jm_options_new();
    for (; *pairs != NULL; pairs += 2) {
        assert_int_equal(jm_options_set(given, pairs[0], pairs[1]), JM_OK);
    }
    struct jm_options resolved;
    assert_int_equal(jm_options_resolve(given, &resolved), JM_OK);
    jm_options_free(given);
    return resolved;
}
#define resolve(...) resolve_pairs((const char *const[]){__VA_ARGS__, NULL})

static void defaults_measure_everything_and_price_nothing(void **state) {
    (void)state;
    struct jm_options options;
    assert_int_equal(jm_options_resolve(NULL, &options), JM_OK);
    assert_true(options.request.want_gpu && options.request.want_cpu && options.estimate_self);
    assert_int_equal(options.request.numbering, JM_GPUS_VISIBLE);
    assert_int_equal(options.interval_ns, 100 * JM_MS);
    assert_int_equal(options.estimate, JM_ESTIMATE_NEVER);
    assert_true(isnan(options.tariff.co2_g_per_kwh) && isnan(options.tariff.price_per_kwh));
}

static void every_option_lands_in_its_field(void **state) {
    (void)state;
    const struct jm_options options = resolve("cuda_gpus", "0, GPU-12ab", "devices", "gpu", "estimate", "cpu",
                                              "estimate_of", "children", "record", "a.jmr", "trace", "yes");
    assert_int_equal(options.request.numbering, JM_GPUS_CUDA);
    assert_string_equal(options.request.gpus, "0, GPU-12ab");
    assert_true(options.request.want_gpu && !options.request.want_cpu && !options.estimate_self &&
                options.trace);
    assert_int_equal(options.estimate, JM_ESTIMATE_CPU);
    assert_string_equal(options.record_path, "a.jmr");
    assert_int_equal(resolve("gpus", "").request.numbering, JM_GPUS_SMI);
    assert_int_equal(resolve("interval", "9.5").interval_ns, 9500 * JM_MS);
    assert_int_equal(resolve("interval", "60s").interval_ns, 60 * JM_S);
    assert_int_equal(resolve("interval", "1us").interval_ns, JM_MS);
}

static void a_bad_value_is_named_with_its_cure_and_changes_nothing(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"interval", "100", "100ms or 100s"},
        {"interval", "10", "ambiguous"},
        {"interval", "0", "above 0"},
        {"interval", "-1", "above 0"},
        {"interval", "fast", "100ms"},
        {"gpus", "0-3", "0,2"},
        {"gpus", "0,,1", "0,2"},
        {"gpus", "all,1", "0,2"},
        {"cuda_gpus", "-1", "0,2"},
        {"devices", "tpu", "gpu, cpu or all"},
        {"estimate", "yes", "fallback"},
        {"estimate_of", "me", "children"},
        {"trace", "1", "yes"},
        {"record", "", "path"},
        {"country", "XX", "WORLD"},
        {"country", "", "WORLD"},
        {"country", "germany", "DE"},
        {"co2_per_kwh", "-5", "grams"},
        {"co2_per_kwh", "nan", "grams"},
        {"price_per_kwh", "0,30", "decimal point"},
        {"price_per_kwh", "$0.3", "currency"},
        {"pue", "0.9", "1 to 10"},
    };
    jm_options *options = jm_options_new();
    char before[sizeof *options], quoted[32];
    memcpy(before, options, sizeof before);
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        assert_int_equal(jm_options_set(options, cases[i][0], cases[i][1]), JM_INVALID);
        jm_format_text(quoted, sizeof quoted, "'%s'", cases[i][1]);
        expect_text_has(jm_last_error(), quoted);
        expect_text_has(jm_last_error(), cases[i][2]);
        assert_memory_equal(options, before, sizeof before);
    }
    assert_int_equal(jm_options_set(options, "colour", "red"), JM_INVALID);
    assert_int_equal(jm_options_set(options, "gpus", NULL), JM_INVALID);
    jm_options_free(options);
}

static void every_country_of_the_reference_is_found_by_both_codes(void **state) {
    (void)state;
    FILE *table = open_shared_data("reference/grid-intensity.csv");
    char line[128], basis[128];
    size_t rows = 0;
    assert_non_null(fgets(line, sizeof line, table));
    for (; fgets(line, sizeof line, table) != NULL; rows++) {
        char *rest = line;
        const char *iso3 = strsep(&rest, ","), *iso2 = strsep(&rest, ","), *name = strsep(&rest, ",");
        jm_format_text(basis, sizeof basis, "%s, %s: Ember", name, strsep(&rest, ","));
        const struct jm_tariff tariff = resolve("country", iso3).tariff;
        assert_true(tariff.co2_g_per_kwh == strtod(rest, NULL));
        expect_text_has(tariff.co2_basis, basis);
        expect_text_has(tariff.co2_basis, "CC BY 4.0");
        if (*iso2 != '\0') {
            expect_text_has(resolve("country", iso2).tariff.co2_basis, basis);
        }
    }
    fclose(table);
    assert_int_equal(rows, jm_grid_count);
}

static void a_figure_beats_a_country_and_an_option_beats_the_file(void **state) {
    (void)state;
    assert_true(resolve("co2_per_kwh", "5", "country", "fr").tariff.co2_g_per_kwh == 5);
    assert_true(resolve("country", "uk", "co2_per_kwh", "0").tariff.co2_g_per_kwh == 0);
    scratch_write("co2_per_kwh = 7\ncountry = DE\npue = 1.5\nprice_per_kwh = 2", "settings");
    assert_true(resolve("pue", "1").tariff.co2_g_per_kwh == 7);
    const struct jm_tariff tariff = resolve("country", "world", "pue", "1.1").tariff;
    assert_true(tariff.co2_g_per_kwh == 471.8 && tariff.pue == 1.1 && tariff.price_per_kwh == 2);
}

static void expect_world_at_30_cents(void) {
    const struct jm_tariff tariff = resolve("trace", "no").tariff;
    assert_true(tariff.co2_g_per_kwh == 471.8 && tariff.price_per_kwh == 0.3);
}

static void settings_are_read_however_an_editor_saved_them(void **state) {
    (void)state;
    static const char *const files[] = {
        "country=WORLD\nprice_per_kwh=0.3",
        "\xEF\xBB\xBF# mine\r\n\r\ncountry = \"world\" # Erde\r\n; old\r\nprice-per-kwh = '0.30'\r\n",
        "\tCountry: World\r--price-per-kWh\xC2\xA0=\xC2\xA0.3\r",
        "# caf\xE9\nprice_per_kwh = 9\ncountry = WORLD\nprice per kwh = 3e-1\n",
    };
    for (size_t i = 0; i < JM_COUNT_OF(files); i++) {
        scratch_write(files[i], "settings");
        expect_world_at_30_cents();
    }
    char utf16[128] = "\xFF\xFE";
    for (size_t i = 0; files[0][i] != '\0'; i++) {
        utf16[2 + 2 * i] = files[0][i];
    }
    assert_true(jm_write_file_atomically(scratch_path("settings"), utf16, 2 + 2 * strlen(files[0])));
    expect_world_at_30_cents();
}

static void a_bad_setting_names_file_line_and_cure(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"\r\npue = 1,2", "line 2: '1,2' has a comma: write a decimal point"},
        {"co2_per_kwh = \"1,200\"", "line 1: '1,200' has a comma"},
        {"co2_per_kwh = 1 200", "line 1: '1 200' is not an intensity"},
        {"#\n\ncontry = DE", "line 3: 'contry' is not a setting: expected country,"},
        {"country DE", "line 1: 'country DE' is not a setting: write key = value"},
        {"pue =", "line 1: 'pue' has no value"},
    };
    struct jm_options options;
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        scratch_write(cases[i][0], "settings");
        assert_int_equal(jm_options_resolve(NULL, &options), JM_INVALID);
        expect_text_has(jm_last_error(), scratch_path("settings"));
        expect_text_has(jm_last_error(), cases[i][1]);
    }
}

static void unreadable_settings_are_an_error_but_an_unusable_home_is_not(void **state) {
    (void)state;
    struct jm_options options;
    scratch_write("pue = 2", "settings");
    assert_int_equal(chmod(scratch_path("settings"), 0), 0);
    scratch_drop_root();
    assert_int_equal(jm_options_resolve(NULL, &options), JM_IO);
    setenv("JOULEMARK_HOME", scratch_path("settings/below"), 1);
    assert_int_equal(jm_options_resolve(NULL, &options), JM_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(defaults_measure_everything_and_price_nothing),
        scratch_test(every_option_lands_in_its_field),
        scratch_test(a_bad_value_is_named_with_its_cure_and_changes_nothing),
        scratch_test(every_country_of_the_reference_is_found_by_both_codes),
        scratch_test(a_figure_beats_a_country_and_an_option_beats_the_file),
        scratch_test(settings_are_read_however_an_editor_saved_them),
        scratch_test(a_bad_setting_names_file_line_and_cure),
        scratch_test(unreadable_settings_are_an_error_but_an_unusable_home_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
