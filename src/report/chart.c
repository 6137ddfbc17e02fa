#include "report/chart.h"

#include <math.h>

#include "report/axis.h"
#include "report/svg.h"

enum {
    PAGE_WIDTH = 720,
    PLOT_LEFT = 68,
    PLOT_RIGHT = 700,
    PLOT_TOP = 62,
    PLOT_BOTTOM = 312,
    LEGEND_TOP = 372,
    LEGEND_ROW = 19,
    LEGEND_COLUMNS = 2,
    /* How many characters fit, in a wide font. */
    TITLE_LENGTH = 62,
    LINE_LENGTH = 100,
    LEGEND_LENGTH = 48
};

#define RULE_STYLE "stroke=\"#222\" stroke-dasharray=\"5 4\""

struct canvas {
    FILE *out;
    const struct chart *chart;
    struct axis x, y;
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
        .x = axis_over(empty ? 0 : chart->edges[0], empty ? 0 : chart->edges[chart->bin_count], 10,
                       chart->whole_x ? 1 : 0, false),
        .y = axis_over(0, highest * 1.02, 7, 0, true),
    };
    canvas.x.low_at = PLOT_LEFT;
    canvas.x.high_at = PLOT_RIGHT;
    canvas.y.low_at = PLOT_BOTTOM;
    canvas.y.high_at = PLOT_TOP;
    return canvas;
}

static void draw_grid(const struct canvas *canvas) {
    for (int i = 1; i < canvas->y.tick_count; i++) {
        const double y = axis_position(&canvas->y, axis_tick(&canvas->y, i));
        svg_line(canvas->out, PLOT_LEFT, y, PLOT_RIGHT, y, "stroke=\"#e2e2e2\"");
    }
}

static void draw_axes(const struct canvas *canvas) {
    static const char ink[] = "stroke=\"#444\" stroke-linecap=\"square\"";
    FILE *out = canvas->out;
    svg_line(out, PLOT_LEFT, PLOT_TOP, PLOT_LEFT, PLOT_BOTTOM, ink);
    svg_line(out, PLOT_LEFT, PLOT_BOTTOM, PLOT_RIGHT, PLOT_BOTTOM, ink);
    for (int i = 0; i < canvas->x.tick_count; i++) {
        const double x = axis_position(&canvas->x, axis_tick(&canvas->x, i));
        svg_line(out, x, PLOT_BOTTOM, x, PLOT_BOTTOM + 4, ink);
        svg_text(out, x, PLOT_BOTTOM + 18, "text-anchor=\"middle\"", axis_tick_label(&canvas->x, i).text,
                 LINE_LENGTH);
    }
    for (int i = 0; i < canvas->y.tick_count; i++) {
        const double y = axis_position(&canvas->y, axis_tick(&canvas->y, i));
        svg_line(out, PLOT_LEFT - 4, y, PLOT_LEFT, y, ink);
        svg_text(out, PLOT_LEFT - 8, y + 4, "text-anchor=\"end\"", axis_tick_label(&canvas->y, i).text,
                 LINE_LENGTH);
    }
    svg_text(out, (PLOT_LEFT + PLOT_RIGHT) / 2.0, PLOT_BOTTOM + 38, "text-anchor=\"middle\" font-size=\"13\"",
             canvas->chart->x_label, LINE_LENGTH);
    svg_text(out, -(PLOT_TOP + PLOT_BOTTOM) / 2.0, 18,
             "text-anchor=\"middle\" font-size=\"13\" transform=\"rotate(-90)\"", canvas->chart->y_label,
             LEGEND_LENGTH);
}

static double edge_x(const struct canvas *canvas, size_t edge) {
    return axis_position(&canvas->x, canvas->chart->edges[edge]);
}

static double stack_y(const struct canvas *canvas, size_t count, size_t bin) {
    return axis_position(&canvas->y, stacked(canvas->chart, count, bin));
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

static size_t legend_entries(const struct chart *chart) {
    return chart->series_count + has_rule(chart);
}

static size_t legend_rows(const struct chart *chart) {
    return (legend_entries(chart) + LEGEND_COLUMNS - 1) / LEGEND_COLUMNS;
}

static void draw_legend(FILE *out, const struct chart *chart) {
    const size_t rows = legend_rows(chart);
    for (size_t i = 0; i < legend_entries(chart); i++) {
        const size_t column = i / rows, row = i % rows;
        const double x = PLOT_LEFT + (double)column * (PLOT_RIGHT - PLOT_LEFT) / LEGEND_COLUMNS;
        const double y = LEGEND_TOP + (double)row * LEGEND_ROW;
        if (i < chart->series_count) {
            fprintf(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"16\" height=\"10\" stroke=\"%s\"", x, y - 9,
                    svg_colour(i));
            write_fill(out, chart, i);
            fputs("/>\n", out);
        } else {
            svg_line(out, x, y - 4, x + 16, y - 4, RULE_STYLE);
        }
        svg_text(out, x + 22, y, "font-size=\"11\"",
                 i < chart->series_count ? chart->series[i].name : chart->rule_name, LEGEND_LENGTH);
    }
}

void chart_write_svg(FILE *out, const struct chart *chart) {
    const struct canvas canvas = lay_out(out, chart);
    svg_begin(out, PAGE_WIDTH, LEGEND_TOP + (double)legend_rows(chart) * LEGEND_ROW - 5, chart->title);
    svg_text(out, PLOT_LEFT, 25, "font-size=\"15\" font-weight=\"bold\"", chart->title, TITLE_LENGTH);
    svg_text(out, PLOT_LEFT, 44, "fill=\"#555\"", chart->subtitle, LINE_LENGTH);
    draw_grid(&canvas);
    for (size_t i = chart->series_count; i > 0; i--) {
        draw_series(&canvas, i - 1);
    }
    if (has_rule(chart)) {
        const double y = axis_position(&canvas.y, chart->rule_y);
        svg_line(out, PLOT_LEFT, y, PLOT_RIGHT, y, RULE_STYLE);
    }
    draw_axes(&canvas);
    draw_legend(out, chart);
    svg_end(out);
}
