#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/axis.h"
#include "report/figure.h"
#include "report/paragraph.h"
#include "report/power_plot.h"
#include "report/summary.h"

struct capture {
    char *text;
    size_t length;
};

/* Single quotes stand for double ones. */
static json_t *parse(const char *quoted) {
    char *text = strdup(quoted);
    for (char *quote = strchr(text, '\''); quote != NULL; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    json_t *json = json_loads(text, 0, NULL);
    free(text);
    assert_non_null(json);
    return json;
}

static void assert_summary(const char *result_text, const char *expected) {
    struct capture line;
    json_t *result = parse(result_text);
    FILE *out = open_memstream(&line.text, &line.length);
    report_summary_line(out, result);
    fclose(out);
    assert_string_equal(line.text, expected);
    free(line.text);
    json_decref(result);
}

static void small_figures_keep_three_digits(void **state) {
    (void)state;
    assert_string_equal(report_figure(97271.4, 0).text, "97271");
    assert_string_equal(report_figure(0.41249, 0).text, "0.412");
    assert_string_equal(report_figure(70, 0).text, "70.0");
    assert_string_equal(report_figure(99.96, 0).text, "100");
    assert_string_equal(report_figure(1.2345e-7, 2).text, "0.000000123");
    assert_string_equal(report_figure(1e300, 0).text, "1e+300");
    assert_string_equal(report_figure(-0.0, 2).text, "0");
    assert_string_equal(report_figure(NAN, 0).text, "n/a");
}

static void estimates_and_margins_keep_two_digits(void **state) {
    (void)state;
    assert_string_equal(report_estimate(97271.4, 0, 1).text, "97000");
    assert_string_equal(report_estimate(9.96, 0, 1).text, "10");
    assert_string_equal(report_estimate(0.0304, 2, 1).text, "0.030");
    assert_string_equal(report_estimate(0, 0, 1).text, "0");
    assert_string_equal(report_margin(0.3).text, "0.3");
    assert_string_equal(report_margin(2.04).text, "2");
    assert_string_equal(report_margin(19.9).text, "20");
    assert_string_equal(report_margin(1234).text, "1200");
}

static void the_summary_line_is_the_documented_one(void **state) {
    (void)state;
    assert_summary(
        "{'energy_j': 97271.2, 'duration_s': 202.9, 'avg_w': 479.4, 'peak_w': 701.2, 'samples': 2025,"
        " 'energy_err_j': 0.3, 'source': 'measured', 'gpu_energy_j': 97271.2, 'cpu_energy_j': null,"
        " 'meters': [{'kind': 'gpu', 'name': 'GPU 0 NVIDIA H100 80GB HBM3'}]}",
        "joulemark_energy gpus:NVIDIA H100 80GB HBM3 total:97271J (27.02Wh) duration:202.9s"
        " avg_power:479W peak_power:701W samples:2025 err:0.3J source:measured\n");
}

static void a_mixed_total_is_no_finer_than_its_estimated_part(void **state) {
    (void)state;
    assert_summary("{'energy_j': 98505, 'duration_s': 200, 'avg_w': 492.5, 'peak_w': 701.2, 'samples': 9,"
                   " 'energy_err_j': 617, 'source': 'mixed', 'gpu_energy_j': 97271, 'cpu_energy_j': 1234,"
                   " 'partial': true, 'co2_g': 12.3456, 'meters': [{'kind': 'gpu', 'name': 'GPU 0 A'},"
                   " {'kind': 'gpu', 'name': 'GPU 1 B\\n'}, {'kind': 'gpu', 'name': 'GPU 12 A'},"
                   " {'kind': 'cpu', 'method': 'estimate', 'energy_j': 1234}]}",
                   "joulemark_energy gpus:2x A + 1x B? total:98500J (27.36Wh) duration:200.0s avg_power:492W"
                   " peak_power:701W samples:9 err:620J source:mixed gpu:97271J cpu:1200J partial:yes"
                   " co2:12.3g\n");
}

static void unknown_energy_is_never_printed_as_zero(void **state) {
    (void)state;
    assert_summary(
        "{'energy_j': null, 'duration_s': 1, 'samples': 0, 'source': 'measured', 'partial': true}",
        "joulemark_energy gpus:none total:n/a duration:1.00s avg_power:n/a peak_power:n/a samples:0"
        " err:n/a source:measured partial:yes\n");
}

static void ticks_are_few_distinct_and_on_the_axis_at_any_scale(void **state) {
    (void)state;
    for (int step = 0; step < 200; step++) {
        const double span = 1e-6 * pow(1.17, step), low = span * (step % 7);
        const struct axis axis = axis_over(low, low + span, 10, 0, step % 2 == 0);
        assert_in_range(axis.tick_count, 4, 12);
        assert_true(axis_tick(&axis, 0) >= low - span * 1e-6);
        assert_true(axis_tick(&axis, axis.tick_count - 1) <= axis.high + span * 1e-6);
        for (int i = 0; i < axis.tick_count; i++) {
            const double labelled = strtod(axis_tick_label(&axis, i).text, NULL);
            assert_true(fabs(labelled - axis_tick(&axis, i)) < axis.step * 1e-6);
        }
    }
}

static char *plot_of(const char *result_text, const char *trace_text) {
    struct capture svg;
    json_t *result = parse(result_text), *trace = parse(trace_text);
    FILE *out = open_memstream(&svg.text, &svg.length);
    assert_true(report_power_plot(out, result, trace, 0));
    fclose(out);
    json_decref(result);
    json_decref(trace);
    assert_non_null(strstr(svg.text, "</svg>"));
    assert_null(strstr(svg.text, "nan"));
    assert_null(strstr(svg.text, "inf"));
    return svg.text;
}

static void a_gap_in_a_trace_is_a_gap_in_the_plot(void **state) {
    (void)state;
    char *svg =
        plot_of("{'started_at': 11, 'duration_s': 4, 'devices': {'A': 200}}",
                "{'started_at': 10, 'step_s': 1, 'series': [{'name': 'A', 'watts': [900, 50, null, null,"
                " 50, 900]}, {'name': 'psys', 'watts': [900, 900, 900, 900, 900, 900]}]}");
    assert_non_null(
        strstr(svg, "M68.00 103.7V103.7H226.00V312.0H68.00ZM542.00 103.7V103.7H700.00V312.0H542.00Z"));
    assert_null(strstr(svg, "psys"));
    free(svg);
}

static void a_plot_of_nothing_is_still_a_page(void **state) {
    (void)state;
    static const char result[] = "{'started_at': 5, 'duration_s': 0, 'avg_w': null, 'devices': {'A': 0}}";
    free(plot_of("{}", "{}"));
    free(plot_of(result, "{'started_at': 5, 'step_s': 0, 'series': [{'name': 'A', 'watts': []}]}"));
    free(plot_of(result, "{'started_at': 4.5, 'step_s': 1, 'series': [{'name': 'A', 'watts': [0]}]}"));
    free(plot_of(result, "{'started_at': 1e15, 'step_s': 1e-9, 'series': [{'name': 'A', 'watts': [1]}]}"));
}

static void paragraphs_break_between_words_by_characters(void **state) {
    (void)state;
    struct capture page;
    FILE *out = open_memstream(&page.text, &page.length);
    report_paragraph(out, "a", 3, 10, "été été /a/very/long/path z");
    report_paragraph(out, "long", 3, 10, "x");
    fclose(out);
    assert_string_equal(page.text, "a  été été\n   /a/very/long/path\n   z\nlong\n   x\n");
    free(page.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_figures_keep_three_digits),
        cmocka_unit_test(estimates_and_margins_keep_two_digits),
        cmocka_unit_test(the_summary_line_is_the_documented_one),
        cmocka_unit_test(a_mixed_total_is_no_finer_than_its_estimated_part),
        cmocka_unit_test(unknown_energy_is_never_printed_as_zero),
        cmocka_unit_test(ticks_are_few_distinct_and_on_the_axis_at_any_scale),
        cmocka_unit_test(a_gap_in_a_trace_is_a_gap_in_the_plot),
        cmocka_unit_test(a_plot_of_nothing_is_still_a_page),
        cmocka_unit_test(paragraphs_break_between_words_by_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
