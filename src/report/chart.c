#include "report/chart.h"

#include <math.h>

#include "report/frame.h"
#include "report/svg.h"

#define RULE_STYLE "stroke=\"#222\" stroke-dasharray=\"5 4\""

struct canvas {
    FILE *out;
    const struct chart *chart;
    struct frame frame;
};

/* The height of the first `count` series in a bin. */
static double stacked(const struct chart *chart, size_t count, size_t bin) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = chart->series[i].values[bin];
        sum += isfinite(value) ? fmax(value, 0) : 0;
    }
    return sum;
}

static bool has_rule(const struct chart *chart) {
    return chart->rule_name != NULL && isfinite(chart->rule_y);
}

static struct canvas lay_out(FILE *out, const struct chart *chart) {
    double highest = has_rule(chart) ? chart->rule_y : 0;
    for (size_t bin = 0; bin < chart->bin_count; bin++) {
        highest = fmax(highest, stacked(chart, chart->series_count, bin));
    }
    const bool empty = chart->bin_count == 0;
    struct canvas canvas = {
        .out = out,
        .chart = chart,
        .frame = {.title = chart->title,
                  .subtitle = chart->subtitle,
                  .x_label = chart->x_label,
                  .y_label = chart->y_label,
                  .legend_count = chart->series_count + has_rule(chart),
                  .x = axis_over(empty ? 0 : chart->edges[0], empty ? 0 : chart->edges[chart->bin_count], 10,
                                 chart->whole_x ? 1 : 0, false),
                  .y = axis_over(0, highest * 1.02, 7, 0, true)},
    };
    return canvas;
}

static double edge_x(const struct canvas *canvas, size_t edge) {
    return axis_position(&canvas->frame.x, canvas->chart->edges[edge]);
}

static double stack_y(const struct canvas *canvas, size_t count, size_t bin) {
    return axis_position(&canvas->frame.y, stacked(canvas->chart, count, bin));
}

/* One path piece for each stretch without a gap: along the top, and if closed, back along the bottom. */
static void trace_series(const struct canvas *canvas, size_t index, bool closed) {
    const struct chart *chart = canvas->chart;
    const double *values = chart->series[index].values;
    for (size_t first = 0; first < chart->bin_count; first++) {
        if (!isfinite(values[first])) {
            continue;
        }
        fprintf(canvas->out, "M%.2f %.1f", edge_x(canvas, first), stack_y(canvas, index + 1, first));
        size_t end = first;
        for (; end < chart->bin_count && isfinite(values[end]); end++) {
            fprintf(canvas->out, "V%.1fH%.2f", stack_y(canvas, index + 1, end), edge_x(canvas, end + 1));
        }
        for (size_t bin = end; closed && bin > first; bin--) {
            fprintf(canvas->out, "V%.1fH%.2f", stack_y(canvas, index, bin - 1), edge_x(canvas, bin - 1));
        }
        fputs(closed ? "Z" : "", canvas->out);
        first = end;
    }
}

static void write_fill(FILE *out, const struct chart *chart, size_t index) {
    if (chart->series[index].estimated) {
        fprintf(out, " fill=\"url(#estimated%zu)\"", index);
    } else {
        fprintf(out, " fill=\"%s\" fill-opacity=\"0.35\"", svg_colour(index));
    }
}

static void draw_series(const struct canvas *canvas, size_t index) {
    FILE *out = canvas->out;
    if (canvas->chart->series[index].estimated) {
        fprintf(out,
                "<defs><pattern id=\"estimated%zu\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\""
                " patternTransform=\"rotate(45)\"><rect width=\"1.5\" height=\"6\" fill=\"%s\""
                " fill-opacity=\"0.7\"/></pattern></defs>\n",
                index, svg_colour(index));
    }
    fputs("<path class=\"area\" d=\"", out);
    trace_series(canvas, index, true);
    fputc('"', out);
    write_fill(out, canvas->chart, index);
    fputs("/>\n<path d=\"", out);
    trace_series(canvas, index, false);
    fprintf(out, "\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.1\" stroke-linejoin=\"round\"/>\n",
            svg_colour(index));
}

static void draw_legend(FILE *out, const struct chart *chart, const struct frame *frame) {
    for (size_t i = 0; i < frame->legend_count; i++) {
        double x = 0, y = 0;
        frame_name_entry(out, frame, i, i < chart->series_count ? chart->series[i].name : chart->rule_name,
                         &x, &y);
        if (i < chart->series_count) {
            fprintf(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"16\" height=\"10\" stroke=\"%s\"", x, y - 5,
                    svg_colour(i));
            write_fill(out, chart, i);
            fputs("/>\n", out);
        } else {
            svg_line(out, x, y, x + 16, y, RULE_STYLE);
        }
    }
}

void chart_write_svg(FILE *out, const struct chart *chart) {
    struct canvas canvas = lay_out(out, chart);
    frame_begin(out, &canvas.frame);
    for (size_t i = chart->series_count; i > 0; i--) {
        draw_series(&canvas, i - 1);
    }
    if (has_rule(chart)) {
        const double y = axis_position(&canvas.frame.y, chart->rule_y);
        svg_line(out, canvas.frame.x.low_at, y, canvas.frame.x.high_at, y, RULE_STYLE);
    }
    frame_draw_axes(out, &canvas.frame);
    draw_legend(out, chart, &canvas.frame);
    svg_end(out);
}
