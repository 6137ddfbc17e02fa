/* Every run as a point, and each command's medians as large marks, joined across the power limits. */
#include "report/comparison.h"

#include "base/array.h"
#include "base/text.h"
#include "report/fields.h"
#include "report/frame.h"
#include "report/svg.h"

#define RUN_SIZE 3.0
#define MEDIAN_SIZE 6.5
/* An axis spans at least this share of its values, so that noise does not look like a finding. */
#define LEAST_SPAN 0.05

enum { TIME, ENERGY, AXES };

struct plot {
    FILE *out;
    const json_t *blocks;
    bool is_per_unit;
    struct report_unit units[AXES];
    struct frame frame;
};

struct point {
    double at[AXES];
};

static const json_t *command_at(const struct plot *plot, size_t block, size_t command) {
    return json_array_get(json_object_get(json_array_get(plot->blocks, block), "commands"), command);
}

static struct point run_point(const struct plot *plot, const json_t *run) {
    const double units = plot->is_per_unit ? report_number(run, "units") : 1;
    return (struct point){{report_number(run, "duration_s") / units, report_number(run, "energy_j") / units}};
}

static struct point median_point(const struct plot *plot, const json_t *command) {
    const json_t *time = json_object_get(command, plot->is_per_unit ? "duration_per_unit_s" : "duration_s");
    const json_t *energy = json_object_get(command, plot->is_per_unit ? "energy_per_unit_j" : "energy_j");
    return (struct point){{report_number(time, "median"), report_number(energy, "median")}};
}

/* False for a point without a figure. */
static bool place(const struct plot *plot, struct point point, double *x, double *y) {
    *x = axis_position(&plot->frame.x, point.at[TIME] * plot->units[TIME].factor);
    *y = axis_position(&plot->frame.y, point.at[ENERGY] * plot->units[ENERGY].factor);
    return isfinite(*x) && isfinite(*y);
}

static struct axis fit_axis(struct plot *plot, int which) {
    double low = NAN, high = NAN;
    for (size_t block = 0; block < json_array_size(plot->blocks); block++) {
        for (size_t command = 0; command < plot->frame.legend_count; command++) {
            const json_t *runs = json_object_get(command_at(plot, block, command), "runs");
            for (size_t i = 0; i < json_array_size(runs); i++) {
                low = fmin(low, run_point(plot, json_array_get(runs, i)).at[which]);
                high = fmax(high, run_point(plot, json_array_get(runs, i)).at[which]);
            }
        }
    }
    plot->units[which] = report_unit_for(high);
    const double margin = fmax(0.12 * (high - low), (LEAST_SPAN * high - (high - low)) / 2);
    const double factor = plot->units[which].factor;
    return axis_over(fmax(low - margin, 0) * factor, (high + margin) * factor, which == TIME ? 10 : 8, 0,
                     false);
}

/* Shapes tell the commands apart in print, where colours may not. */
static void draw_mark(FILE *out, size_t command, double x, double y, bool is_median) {
    static const struct {
        int corners;
        double turn, size;
    } shapes[] = {{24, 0, 1}, {4, 0.5, 1.25}, {3, 0, 1.4}, {4, 0, 1.25}, {3, 0.5, 1.4}};
    const size_t shape = command % JM_COUNT_OF(shapes);
    const double size = shapes[shape].size * (is_median ? MEDIAN_SIZE : RUN_SIZE);
    fprintf(out, "<polygon class=\"%s\" points=\"", is_median ? "median" : "run");
    for (int corner = 0; corner < shapes[shape].corners; corner++) {
        const double angle = 2 * M_PI * (corner + shapes[shape].turn) / shapes[shape].corners;
        fprintf(out, "%s%.1f,%.1f", corner > 0 ? " " : "", x + size * sin(angle), y - size * cos(angle));
    }
    fprintf(out, "\" %s=\"%s\" %s/>\n", is_median ? "stroke" : "fill", svg_colour(command),
            is_median ? "fill=\"none\" stroke-width=\"1.6\"" : "fill-opacity=\"0.6\"");
}

static void draw_runs(const struct plot *plot, size_t command, const json_t *runs) {
    for (size_t i = 0; i < json_array_size(runs); i++) {
        double x = 0, y = 0;
        if (place(plot, run_point(plot, json_array_get(runs, i)), &x, &y)) {
            draw_mark(plot->out, command, x, y, false);
        }
    }
}

static double limit_of(const struct plot *plot, size_t block) {
    return report_number(json_array_get(plot->blocks, block), "limit_pct");
}

/* Where the command's median lies at the next higher limit. False if there is none. */
static bool place_next(const struct plot *plot, size_t block, size_t command, double *x, double *y) {
    size_t next = block;
    for (size_t i = 0; i < json_array_size(plot->blocks); i++) {
        if (limit_of(plot, i) > limit_of(plot, block) &&
            (next == block || limit_of(plot, i) < limit_of(plot, next))) {
            next = i;
        }
    }
    return next != block && place(plot, median_point(plot, command_at(plot, next, command)), x, y);
}

static void draw_median(const struct plot *plot, size_t block, size_t command) {
    double x = 0, y = 0, next_x = 0, next_y = 0;
    if (!place(plot, median_point(plot, command_at(plot, block, command)), &x, &y)) {
        return;
    }
    draw_mark(plot->out, command, x, y, true);
    const bool has_next = place_next(plot, block, command, &next_x, &next_y);
    char text[32], style[96];
    if (has_next) {
        snprintf(style, sizeof style, "stroke=\"%s\" stroke-width=\"1.2\"", svg_colour(command));
        svg_line(plot->out, x, y, next_x, next_y, style);
    }
    /* Limits that made no difference would have their labels on top of each other: the highest speaks. */
    if (!isnan(limit_of(plot, block)) && !(has_next && fabs(x - next_x) < 30 && fabs(y - next_y) < 11)) {
        snprintf(text, sizeof text, "%g%%", limit_of(plot, block));
        svg_text(plot->out, x + 9, y - 8, "font-size=\"10\" fill=\"#444\"", text, sizeof text);
    }
}

static void draw_command(const struct plot *plot, size_t command) {
    double x = 0, y = 0;
    for (size_t block = 0; block < json_array_size(plot->blocks); block++) {
        draw_runs(plot, command, json_object_get(command_at(plot, block, command), "runs"));
        draw_median(plot, block, command);
    }
    frame_name_entry(plot->out, &plot->frame, command, report_text(command_at(plot, 0, command), "name"), &x,
                     &y);
    draw_mark(plot->out, command, x + 8, y, true);
}

static struct report_line subtitle_of(const json_t *comparison, const json_t *block) {
    const struct report_line lock = report_settings(NAN, report_number(block, "locked_mhz"));
    const size_t warnings = json_array_size(json_object_get(comparison, "warnings"));
    struct report_line line;
    jm_format_text(line.text, sizeof line.text, "%s%s%s%s", warnings > 0 ? "See the report's warnings; " : "",
                   lock.text, lock.text[0] != '\0' ? "; " : "",
                   report_hardware(json_object_get(report_first_run(comparison), "meters")).text);
    return line;
}

void report_comparison_plot(FILE *out, const json_t *comparison) {
    const json_t *blocks = json_object_get(comparison, "blocks"), *block = json_array_get(blocks, 0);
    const json_t *run = report_first_run(comparison);
    const struct report_line subtitle = subtitle_of(comparison, block);
    struct report_line title, x_label, y_label;
    struct plot plot = {.out = out,
                        .blocks = blocks,
                        .is_per_unit = report_is_true(block, "per_unit"),
                        .frame = {title.text, subtitle.text, x_label.text, y_label.text,
                                  .legend_count = json_array_size(json_object_get(block, "commands"))}};
    plot.frame.x = fit_axis(&plot, TIME);
    plot.frame.y = fit_axis(&plot, ENERGY);
    const char *per = plot.is_per_unit ? " per unit" : "";
    const char *energy =
        run == NULL || report_text_is(run, "source", "measured") ? "Energy" : "Estimated energy";
    jm_format_text(title.text, sizeof title.text, "%s against time: runs and medians%s", energy,
                   isnan(report_number(block, "limit_pct")) ? "" : ", by power limit");
    jm_format_text(x_label.text, sizeof x_label.text, "Time%s (%ss)", per, plot.units[TIME].prefix);
    jm_format_text(y_label.text, sizeof y_label.text, "%s%s (%sJ)", energy, per, plot.units[ENERGY].prefix);
    frame_begin(out, &plot.frame);
    for (size_t command = 0; command < plot.frame.legend_count; command++) {
        draw_command(&plot, command);
    }
    frame_draw_axes(out, &plot.frame);
    svg_end(out);
}
