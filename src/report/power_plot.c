#include "report/power_plot.h"

#include <stdlib.h>

#include "report/chart.h"
#include "report/fields.h"
#include "report/figure.h"
#include "report/summary.h"

/* Longer names give way, so that a legend keeps its joules and its mark of an estimate. */
#define NAME_WIDTH 34

struct time_unit {
    const char *label;
    double seconds;
};

/* The bins of a trace that lie in a result's stretch. */
struct window {
    size_t first_bin, bin_count;
    double step_s, duration_s;
    double trace_start_s; /* from the start of the stretch */
};

static struct time_unit unit_for(double last_s) {
    if (last_s > 3 * 3600) {
        return (struct time_unit){"Time (h)", 3600};
    }
    if (last_s > 10 * 60) {
        return (struct time_unit){"Time (min)", 60};
    }
    return last_s < 0.5 ? (struct time_unit){"Time (ms)", 1e-3} : (struct time_unit){"Time (s)", 1};
}

static struct window window_of(const json_t *result, const json_t *trace) {
    struct window window = {
        .step_s = report_number(trace, "step_s"),
        .duration_s = report_number(result, "duration_s"),
        .trace_start_s = report_number(trace, "started_at") - report_number(result, "started_at"),
    };
    const json_t *watts = json_object_get(json_array_get(json_object_get(trace, "series"), 0), "watts");
    const double first = fmax(floor(-window.trace_start_s / window.step_s), 0);
    const double end = ceil((window.duration_s - window.trace_start_s) / window.step_s);
    /* One bin past the trace stands for all that it lacks. */
    const double most = (double)json_array_size(watts) + 1;
    if (window.step_s > 0 && fmin(end, most) > first) {
        window.first_bin = (size_t)first;
        window.bin_count = (size_t)(fmin(end, most) - first);
    }
    return window;
}

static void fill_edges(double *edges, const struct window *window, double first_s, double unit_s) {
    for (size_t i = 0; i <= window->bin_count; i++) {
        const double at_s = window->trace_start_s + (double)(window->first_bin + i) * window->step_s;
        const double within_s = i == window->bin_count ? window->duration_s : fmax(at_s, 0);
        edges[i] = (first_s + within_s) / unit_s;
    }
}

static void name_series(struct report_line *label, const json_t *result, const json_t *traced) {
    const char *name = report_text(traced, "name");
    const bool estimated = report_is_true(traced, "estimated");
    const double energy_j = report_number(json_object_get(result, "devices"), name);
    const bool needs_mark = estimated && strstr(name, "estimate") == NULL;
    const size_t length = report_bytes_within(name, needs_mark ? NAME_WIDTH - 10 : NAME_WIDTH);
    snprintf(label->text, sizeof label->text, "%.*s%s: %s J%s", (int)length, name,
             name[length] != '\0' ? "…" : "", report_estimate(energy_j, 0, estimated).text,
             needs_mark ? ", estimated" : "");
}

static struct report_line subtitle_of(const json_t *result) {
    const double share = report_estimated_share(result);
    struct report_line line;
    snprintf(line.text, sizeof line.text, "%s ± %s J in %s s, 100 ms peak %s W; %s%s",
             report_estimate(report_number(result, "energy_j"), 0, share).text,
             report_margin(report_number(result, "energy_err_j")).text,
             report_figure(report_number(result, "duration_s"), 1).text,
             report_estimate(report_number(result, "peak_w"), 0, share).text,
             report_text_is(result, "source", "measured") ? "measured"
             : report_text_is(result, "source", "mixed")  ? "partly estimated from CPU time"
                                                          : "estimated from CPU time, not measured",
             report_is_true(result, "partial") ? "; partial" : "");
    return line;
}

static void write_chart(FILE *out, const json_t *result, struct chart chart) {
    const struct report_line subtitle = subtitle_of(result);
    const double avg_w = report_number(result, "avg_w");
    char average[64];
    snprintf(average, sizeof average, "Average: %s W",
             report_estimate(avg_w, 0, report_estimated_share(result)).text);
    chart.title = report_text(result, "name");
    chart.subtitle = subtitle.text;
    chart.y_label = report_text_is(result, "source", "estimated") ? "Estimated power (W)"
                    : chart.series_count > 1                      ? "Power, stacked (W)"
                                                                  : "Power (W)";
    chart.rule_name = average;
    chart.rule_y = avg_w;
    chart_write_svg(out, &chart);
}

bool report_power_plot(FILE *out, const json_t *result, const json_t *trace, double first_s) {
    const json_t *all = json_object_get(trace, "series");
    const struct window window = window_of(result, trace);
    const size_t most = json_array_size(all) + 1, stride = window.bin_count + 1;
    double *edges = calloc(most * stride, sizeof *edges); /* then each series' values */
    struct chart_series *series = calloc(most, sizeof *series);
    struct report_line *labels = calloc(most, sizeof *labels);
    const bool ok = edges != NULL && series != NULL && labels != NULL;
    if (ok) {
        const struct time_unit unit = unit_for(first_s + window.duration_s);
        fill_edges(edges, &window, first_s, unit.seconds);
        struct chart chart = {
            .x_label = unit.label, .edges = edges, .bin_count = window.bin_count, .series = series};
        for (size_t i = 0; i + 1 < most; i++) {
            const json_t *traced = json_array_get(all, i), *watts = json_object_get(traced, "watts");
            /* Stacking a device that the total leaves out would count its joules twice. */
            if (json_object_get(json_object_get(result, "devices"), report_text(traced, "name")) == NULL) {
                continue;
            }
            double *values = edges + (i + 1) * stride;
            for (size_t bin = 0; bin < window.bin_count; bin++) {
                values[bin] = report_number_of(json_array_get(watts, window.first_bin + bin));
            }
            name_series(&labels[i], result, traced);
            series[chart.series_count++] =
                (struct chart_series){labels[i].text, values, report_is_true(traced, "estimated")};
        }
        write_chart(out, result, chart);
    }
    free(edges);
    free(series);
    free(labels);
    return ok;
}
