#include "report/checkup.h"

#include <stdarg.h>
#include <time.h>

#include "base/array.h"
#include "base/error.h"
#include "report/fields.h"
#include "report/figure.h"
#include "report/paragraph.h"

#define VALUE_COLUMN 20

struct page {
    FILE *out;
    size_t width;
};

/* An empty value gives no row. */
JM_PRINTF(3, 4) static void row(const struct page *page, const char *label, const char *format, ...) {
    struct report_line value;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value.text, sizeof value.text, format, arguments);
    va_end(arguments);
    char indented[VALUE_COLUMN + 1];
    snprintf(indented, sizeof indented, "  %s", label);
    if (value.text[0] != '\0') {
        report_paragraph(page->out, indented, VALUE_COLUMN, page->width, report_printable(value.text).text);
    }
}

/* A word that has no entry stands for itself. */
static const char *in_words(const char *word) {
    static const char *const words[][2] = {
        {"counter", "energy counter"},
        {"agent_counter", "energy counter, read through the agent, which makes it coarse"},
        {"powermetrics", "energy in each sample of powermetrics"},
        {"power_ring", "power, integrated from the driver's samples"},
        {"power", "power, polled and integrated"},
        {"anchored_ring", "energy counter, read sparingly, with the driver's power samples in between"},
        {"anchored_power", "energy counter, read sparingly, with polled power in between"},
        {"estimate", "estimated from CPU time, not measured"},
        {"permitted", "may be set"},
        {"needs_root", "setting it needs root"},
        {"not_supported", "not supported"},
        {"unknown", "unknown whether it may be set"},
    };
    for (size_t i = 0; i < JM_COUNT_OF(words); i++) {
        if (strcmp(word, words[i][0]) == 0) {
            return words[i][1];
        }
    }
    return word;
}

static void print_warnings(const struct page *page, const json_t *owner) {
    const json_t *warnings = json_object_get(owner, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        row(page, "warning", "%s", report_text_of(json_array_get(warnings, i)));
    }
}

static void print_sensor(const struct page *page, const json_t *meter) {
    const double period_s = report_number(meter, "period_s"), power_w = report_number(meter, "power_w");
    if (!isnan(power_w)) {
        row(page, "power now", "%s W", report_figure(power_w, 0).text);
    }
    if (isnan(period_s)) {
        row(page, "update period", "not measured");
    } else {
        row(page, "update period", "%s ms", report_figure(period_s * 1e3, 1).text);
    }
    const char *basis = report_text(meter, "disturbance_basis");
    row(page, "reads disturb it", "%s%s%s",
        report_is_true(meter, "reading_disturbs")    ? "yes"
        : report_is_false(meter, "reading_disturbs") ? "no"
                                                     : "unknown",
        *basis != '\0' ? ": " : "", basis);
    const double ratio = report_number(meter, "counter_to_power");
    if (!isnan(ratio)) {
        row(page, "cross-check", "the counter gives %.1f%% of integrated power", ratio * 100);
    }
}

static void print_controls(const struct page *page, const json_t *meter) {
    const double min_w = report_number(meter, "min_limit_w"), max_w = report_number(meter, "max_limit_w");
    const char *limit = in_words(report_text(meter, "power_limit"));
    row(page, "sample ring", "%s", report_is_true(meter, "sample_ring") ? "yes" : "no");
    if (isnan(min_w) || isnan(max_w)) {
        row(page, "power limit", "%s", limit);
    } else {
        row(page, "power limit", "%s (%.0f to %.0f W)", limit, min_w, max_w);
    }
    row(page, "clock lock", "%s", in_words(report_text(meter, "clock_lock")));
}

static struct report_figure milliseconds(const json_t *object, const char *key, int decimals) {
    struct report_figure figure;
    const double scale = pow(10, decimals);
    /* Adding 0 turns -0 into 0. */
    snprintf(figure.text, sizeof figure.text, "%.*f", decimals,
             round(report_number(object, key) * 1e3 * scale) / scale + 0.0);
    return figure;
}

static void print_response(const struct page *page, const char *label, const json_t *sensor) {
    if (!json_is_object(sensor)) {
        return;
    }
    const double share = report_number(sensor, "window_s") / report_number(sensor, "period_s");
    if (isnan(share)) {
        row(page, label, "every %s ms; window and lag not found", milliseconds(sensor, "period_s", 1).text);
        return;
    }
    char blind[48] = "";
    if (share < 0.85) {
        snprintf(blind, sizeof blind, "; misses %.0f%% of the time", (1 - share) * 100);
    }
    row(page, label, "every %s ms, over %s +/- %s ms, lag %s +/- %s ms%s",
        milliseconds(sensor, "period_s", 1).text, milliseconds(sensor, "window_s", 0).text,
        milliseconds(sensor, "window_err_s", 0).text, milliseconds(sensor, "lag_s", 0).text,
        milliseconds(sensor, "lag_err_s", 0).text, blind);
}

static void print_probe(const struct page *page, const json_t *probe) {
    const double probed_at = report_number(probe, "probed_at");
    const time_t seconds = probed_at > 0 && probed_at < 1e11 ? (time_t)probed_at : 0;
    const struct tm *day = gmtime(&seconds);
    char date[32] = "";
    if (day != NULL) {
        strftime(date, sizeof date, "%Y-%m-%d", day);
    }
    row(page, "probed", "on %s; the error bars use what was found", date);
    print_response(page, "  counter", json_object_get(probe, "counter"));
    print_response(page, "  power", json_object_get(probe, "power"));
    print_response(page, "  instant power", json_object_get(probe, "instant"));
    print_response(page, "  sample ring", json_object_get(probe, "ring"));
    if (!isnan(report_number(probe, "loss_per_read_s"))) {
        row(page, "  each read loses", "the energy of %s +/- %s ms",
            milliseconds(probe, "loss_per_read_s", 1).text,
            milliseconds(probe, "loss_per_read_err_s", 1).text);
    }
}

static void print_meter(const struct page *page, const json_t *meter) {
    const char *driver = report_text(meter, "driver");
    fprintf(page->out, "%s%s\n", report_printable(report_text(meter, "name")).text,
            report_is_false(meter, "counted") ? " (not in the total)" : "");
    row(page, "id", "%s", report_text(meter, "id"));
    row(page, "read through", "%s%s%s", report_text(meter, "backend"), *driver != '\0' ? ", driver " : "",
        driver);
    row(page, "method", "%s", in_words(report_text(meter, "method")));
    if (!report_is_estimate(meter)) {
        print_sensor(page, meter);
    }
    if (report_text_is(meter, "kind", "gpu")) {
        print_controls(page, meter);
    }
    if (json_is_object(json_object_get(meter, "probe"))) {
        print_probe(page, json_object_get(meter, "probe"));
    }
    row(page, "note", "%s", report_text(meter, "note"));
    print_warnings(page, meter);
    fputc('\n', page->out);
}

static void print_unavailable(const struct page *page, const json_t *device) {
    fprintf(page->out, "%s: not measured\n", report_printable(report_text(device, "name")).text);
    row(page, "reason", "%s", report_text(device, "reason"));
    row(page, "cure", "%s", report_text(device, "cure"));
    fputc('\n', page->out);
}

void report_checkup(FILE *out, const json_t *checkup, size_t width) {
    const struct page page = {out, width};
    const json_t *meters = json_object_get(checkup, "meters");
    size_t counted = 0;
    bool has_estimate = false;
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        print_meter(&page, meter);
        has_estimate |= report_is_estimate(meter);
        counted += report_is_true(meter, "counted") && !report_text_is(meter, "method", "") &&
                   !report_is_estimate(meter);
    }
    const json_t *unavailable = json_object_get(checkup, "unavailable");
    for (size_t i = 0; i < json_array_size(unavailable); i++) {
        print_unavailable(&page, json_array_get(unavailable, i));
    }
    if (counted > 0) {
        fprintf(out, "Energy is measured, on %zu device%s.\n", counted, counted == 1 ? "" : "s");
    } else if (has_estimate) {
        fputs("No meter can be read: `joulemark run` gives an estimate from CPU time.\n", out);
    } else {
        fputs("No meter can be read.\n", out);
    }
    print_warnings(&page, checkup);
}
