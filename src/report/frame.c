#include "report/frame.h"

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

static void draw_grid(FILE *out, const struct frame *frame) {
    for (int i = 1; i < frame->y.tick_count; i++) {
        const double y = axis_position(&frame->y, axis_tick(&frame->y, i));
        svg_line(out, PLOT_LEFT, y, PLOT_RIGHT, y, "stroke=\"#e2e2e2\"");
    }
}

void frame_draw_axes(FILE *out, const struct frame *frame) {
    static const char ink[] = "stroke=\"#444\" stroke-linecap=\"square\"";
    svg_line(out, PLOT_LEFT, PLOT_TOP, PLOT_LEFT, PLOT_BOTTOM, ink);
    svg_line(out, PLOT_LEFT, PLOT_BOTTOM, PLOT_RIGHT, PLOT_BOTTOM, ink);
    for (int i = 0; i < frame->x.tick_count; i++) {
        const double x = axis_position(&frame->x, axis_tick(&frame->x, i));
        svg_line(out, x, PLOT_BOTTOM, x, PLOT_BOTTOM + 4, ink);
        svg_text(out, x, PLOT_BOTTOM + 18, "text-anchor=\"middle\"", axis_tick_label(&frame->x, i).text,
                 LINE_LENGTH);
    }
    for (int i = 0; i < frame->y.tick_count; i++) {
        const double y = axis_position(&frame->y, axis_tick(&frame->y, i));
        svg_line(out, PLOT_LEFT - 4, y, PLOT_LEFT, y, ink);
        svg_text(out, PLOT_LEFT - 8, y + 4, "text-anchor=\"end\"", axis_tick_label(&frame->y, i).text,
                 LINE_LENGTH);
    }
    svg_text(out, (PLOT_LEFT + PLOT_RIGHT) / 2.0, PLOT_BOTTOM + 38, "text-anchor=\"middle\" font-size=\"13\"",
             frame->x_label, LINE_LENGTH);
    svg_text(out, -(PLOT_TOP + PLOT_BOTTOM) / 2.0, 18,
             "text-anchor=\"middle\" font-size=\"13\" transform=\"rotate(-90)\"", frame->y_label,
             LEGEND_LENGTH);
}

static size_t legend_rows(const struct frame *frame) {
    return (frame->legend_count + LEGEND_COLUMNS - 1) / LEGEND_COLUMNS;
}

void frame_begin(FILE *out, struct frame *frame) {
    frame->x.low_at = PLOT_LEFT;
    frame->x.high_at = PLOT_RIGHT;
    frame->y.low_at = PLOT_BOTTOM;
    frame->y.high_at = PLOT_TOP;
    svg_begin(out, PAGE_WIDTH, LEGEND_TOP + (double)legend_rows(frame) * LEGEND_ROW - 5, frame->title);
    svg_text(out, PLOT_LEFT, 25, "font-size=\"15\" font-weight=\"bold\"", frame->title, TITLE_LENGTH);
    svg_text(out, PLOT_LEFT, 44, "fill=\"#555\"", frame->subtitle, LINE_LENGTH);
    draw_grid(out, frame);
}

void frame_name_entry(FILE *out, const struct frame *frame, size_t index, const char *name, double *x,
                      double *y) {
    const size_t column = index / legend_rows(frame), row = index % legend_rows(frame);
    *x = PLOT_LEFT + (double)column * (PLOT_RIGHT - PLOT_LEFT) / LEGEND_COLUMNS;
    *y = LEGEND_TOP + (double)row * LEGEND_ROW - 4;
    svg_text(out, *x + 22, *y + 4, "font-size=\"11\"", name, LEGEND_LENGTH);
}
