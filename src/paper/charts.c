#include "paper/charts.h"

#include <math.h>
#include <stdio.h>

#include "paper/amounts.h"
#include "paper/type.h"
#include "report/axis.h"

#define BAR_PITCH 19.0
#define BAR_HEIGHT 11.0
#define SERIES_HEIGHT 130.0
#define LEGEND_HEIGHT 16.0
#define AXIS_HEIGHT 30.0
#define GAP 8.0

enum { CAPTION_LINES = 6 };

static const struct sheet_style label_style = {7.5, SHEET_INK, false}, tick_style = {7, SHEET_FAINT, false},
                                caption_style = {7.5, SHEET_FAINT, false};

static enum sheet_colour edge_of(bool is_estimate) {
    return is_estimate ? SHEET_ESTIMATED : SHEET_MEASURED;
}

static double plot_height(const struct paper_block *chart) {
    return chart->kind == PAPER_BARS ? BAR_PITCH * (double)chart->marks.count : SERIES_HEIGHT;
}

static struct report_line caption_of(const struct paper_block *chart, int number) {
    struct report_line caption;
    snprintf(caption.text, sizeof caption.text, "Figure %d. %s", number, chart->text);
    return caption;
}

double paper_chart_height(struct sheet *sheet, const struct paper_block *chart) {
    const int lines = type_line_count(sheet, caption_style, SHEET_SPAN, CAPTION_LINES,
                                      caption_of(chart, sheet->figure_count + 1).text);
    return LEGEND_HEIGHT + plot_height(chart) + AXIS_HEIGHT + lines * type_leading(caption_style) + GAP;
}

/* From zero to the highest whisker, in the unit that suits it. */
static struct axis energy_axis(const struct paper_block *chart, struct amount_unit *unit) {
    double highest = 0;
    for (size_t i = 0; i < chart->marks.count; i++) {
        const struct paper_mark *mark = &chart->marks.at[i];
        highest = fmax(highest, fmax(mark->value, fmax(mark->high, mark->q3)));
    }
    *unit = amount_energy_unit(highest);
    return axis_over(0, highest / unit->size, 7, 0, true);
}

static double position(const struct axis *axis, struct amount_unit unit, double energy_j) {
    return axis_position(axis, fmin(fmax(energy_j / unit.size, axis->low), axis->high));
}

/* An estimate is hatched, so that it stands out in black and white too. */
static void draw_bar(struct sheet *sheet, double x, double y, double width, double height, bool is_estimate) {
    sheet_box(sheet, x, y, width, height, is_estimate ? SHEET_ESTIMATED_FILL : SHEET_MEASURED_FILL,
              edge_of(is_estimate));
    for (int i = 1; is_estimate && 5.0 * i < width + height; i++) {
        const double from = fmax(5.0 * i - height, 0), to = fmin(5.0 * i, width);
        sheet_line(sheet, x + from, y + 5.0 * i - from, x + to, y + 5.0 * i - to, 0.3, SHEET_ESTIMATED);
    }
}

static void draw_point(struct sheet *sheet, double x, double y, double radius, bool is_estimate) {
    sheet_dot(sheet, x, y, radius, is_estimate ? SHEET_WHITE : SHEET_MEASURED, edge_of(is_estimate));
}

static void draw_legend(struct sheet *sheet, const struct paper_block *chart) {
    bool has[2] = {false, false};
    for (size_t i = 0; i < chart->marks.count; i++) {
        has[chart->marks.at[i].is_estimate] = true;
    }
    double x = SHEET_RIGHT;
    for (int is_estimate = 1; is_estimate >= 0; is_estimate--) {
        const char *word = is_estimate ? "estimated, in whole or part" : "measured";
        if (!has[is_estimate]) {
            continue;
        }
        type_line(sheet, tick_style, x, sheet->y + 8, TYPE_END, SHEET_SPAN, word);
        x -= type_width(sheet, tick_style, word) + 14;
        if (chart->kind == PAPER_BARS) {
            draw_bar(sheet, x, sheet->y + 2, 10, 7, is_estimate);
        } else {
            draw_point(sheet, x + 7, sheet->y + 5.5, 2.2, is_estimate);
        }
        x -= 12;
    }
}

static void draw_x_axis(struct sheet *sheet, const struct axis *axis, double y, const char *title) {
    sheet_line(sheet, axis->low_at, y, axis->high_at, y, 0.6, SHEET_FAINT);
    for (int i = 0; i < axis->tick_count; i++) {
        const double x = axis_position(axis, axis_tick(axis, i));
        sheet_line(sheet, x, y, x, y + 3, 0.6, SHEET_FAINT);
        type_line(sheet, tick_style, x, y + 11, TYPE_MIDDLE, SHEET_SPAN, axis_tick_label(axis, i).text);
    }
    type_line(sheet, tick_style, (axis->low_at + axis->high_at) / 2, y + 22, TYPE_MIDDLE, SHEET_SPAN, title);
}

static struct report_line energy_title(const struct paper_block *chart, struct amount_unit unit) {
    struct report_line title;
    snprintf(title.text, sizeof title.text, "%s (%s)", chart->y_title, unit.name);
    return title;
}

static void draw_bars(struct sheet *sheet, const struct paper_block *chart, double top) {
    double labels = 0, figures = 0;
    for (size_t i = 0; i < chart->marks.count; i++) {
        labels = fmax(labels, type_width(sheet, label_style, chart->marks.at[i].label));
        figures = fmax(figures, type_width(sheet, label_style, chart->marks.at[i].figure));
    }
    labels = fmin(labels, 0.36 * SHEET_SPAN);
    figures = fmin(figures, 0.25 * SHEET_SPAN);
    struct amount_unit unit;
    struct axis axis = energy_axis(chart, &unit);
    axis.low_at = SHEET_LEFT + labels + GAP;
    axis.high_at = SHEET_RIGHT - figures - GAP;
    const double bottom = top + plot_height(chart);
    for (int i = 0; i < axis.tick_count; i++) {
        const double x = axis_position(&axis, axis_tick(&axis, i));
        sheet_line(sheet, x, top, x, bottom, 0.4, SHEET_RULE);
    }
    for (size_t i = 0; i < chart->marks.count; i++) {
        const struct paper_mark *mark = &chart->marks.at[i];
        const double y = top + BAR_PITCH * ((double)i + 0.5);
        const double low = position(&axis, unit, mark->low), high = position(&axis, unit, mark->high);
        type_line(sheet, label_style, axis.low_at - GAP, y + 2.6, TYPE_END, labels, mark->label);
        draw_bar(sheet, axis.low_at, y - BAR_HEIGHT / 2, position(&axis, unit, mark->value) - axis.low_at,
                 BAR_HEIGHT, mark->is_estimate);
        if (mark->q3 > mark->q1) {
            const double below = y + BAR_HEIGHT / 2 + 2;
            sheet_line(sheet, position(&axis, unit, mark->q1), below, position(&axis, unit, mark->q3), below,
                       2.2, edge_of(mark->is_estimate));
        }
        if (!isnan(mark->high)) {
            sheet_line(sheet, low, y, high, y, 0.8, SHEET_INK);
            sheet_line(sheet, low, y - 3, low, y + 3, 0.8, SHEET_INK);
            sheet_line(sheet, high, y - 3, high, y + 3, 0.8, SHEET_INK);
        }
        type_line(sheet, label_style, SHEET_RIGHT, y + 2.6, TYPE_END, figures, mark->figure);
    }
    draw_x_axis(sheet, &axis, bottom, energy_title(chart, unit).text);
}

static void draw_series(struct sheet *sheet, const struct paper_block *chart, double top) {
    double first = INFINITY, last = -INFINITY;
    for (size_t i = 0; i < chart->marks.count; i++) {
        first = fmin(first, chart->marks.at[i].x);
        last = fmax(last, chart->marks.at[i].x);
    }
    const double margin = fmax(0.5, (last - first) / 50);
    struct axis across = axis_over(first - margin, last + margin, 8, 1, false);
    across.low_at = SHEET_LEFT + 30;
    across.high_at = SHEET_RIGHT;
    struct amount_unit unit;
    struct axis up = energy_axis(chart, &unit);
    up.low_at = top + SERIES_HEIGHT;
    up.high_at = top + 2;
    type_line(sheet, tick_style, SHEET_LEFT, top - 8, TYPE_START, SHEET_SPAN, energy_title(chart, unit).text);
    for (int i = 0; i < up.tick_count; i++) {
        const double y = axis_position(&up, axis_tick(&up, i));
        sheet_line(sheet, across.low_at, y, across.high_at, y, 0.4, SHEET_RULE);
        type_line(sheet, tick_style, across.low_at - 5, y + 2.4, TYPE_END, SHEET_LEFT,
                  axis_tick_label(&up, i).text);
    }
    const double radius = chart->marks.count > 60 ? 1.4 : 2.2;
    for (size_t i = 0; i < chart->marks.count; i++) {
        const struct paper_mark *mark = &chart->marks.at[i];
        const double x = axis_position(&across, mark->x);
        if (!isnan(mark->high)) {
            const double low = position(&up, unit, mark->low), high = position(&up, unit, mark->high);
            sheet_line(sheet, x, low, x, high, 0.5, edge_of(mark->is_estimate));
            sheet_line(sheet, x - radius, low, x + radius, low, 0.5, edge_of(mark->is_estimate));
            sheet_line(sheet, x - radius, high, x + radius, high, 0.5, edge_of(mark->is_estimate));
        }
        draw_point(sheet, x, position(&up, unit, mark->value), radius, mark->is_estimate);
    }
    draw_x_axis(sheet, &across, up.low_at, chart->x_title);
}

void paper_draw_chart(struct sheet *sheet, const struct paper_block *chart) {
    const double height = paper_chart_height(sheet, chart);
    sheet_make_room(sheet, height);
    const double top = sheet->y + LEGEND_HEIGHT;
    draw_legend(sheet, chart);
    if (chart->kind == PAPER_BARS) {
        draw_bars(sheet, chart, top);
    } else {
        draw_series(sheet, chart, top);
    }
    type_lines(sheet, caption_style, SHEET_LEFT, top + plot_height(chart) + AXIS_HEIGHT, SHEET_SPAN,
               CAPTION_LINES, caption_of(chart, ++sheet->figure_count).text);
    sheet->y += height;
}
