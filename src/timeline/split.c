#include "timeline/split.h"

#include <math.h>

static double length_s(struct jm_span span) {
    return jm_seconds(span.to_ns - span.from_ns);
}

static double fitted_j(const struct jm_split *split, const struct jm_makeup *makeup) {
    return jm_dot(makeup->column_s, split->fit.watts, split->fit.covariance.size);
}

/* What the sensor's noise, and the time it did not see, leave open of the whole look. */
static double look_variance(const struct jm_layout *layout, const struct jm_fit *fit,
                            const struct jm_placed_look *look, const struct jm_view *view, bool is_fitted) {
    const double support_s = length_s(view->support);
    double variance =
        pow(fit->noise * look->look.watts * support_s, 2) * view->weight + pow(look->look.doubt_j, 2);
    if (layout->sensor.has_gaps && !is_fitted) {
        variance += pow(look->swing_w * support_s, 2) / 12;
    }
    return variance;
}

static void split_plain(struct jm_cell *cell, const struct jm_placed_look *look) {
    const double support_s = length_s(cell->support);
    cell->energy_j = look->look.watts * support_s;
    /* For a stretch that ends inside it. Power may vary as much within looks as between them. */
    cell->end_var[JM_TAIL] = (float)pow(look->swing_w * support_s / 2, 2);
}

/* No part may be negative, or beyond what the device can draw; the others make up for it. */
static void settle_parts(struct jm_cell *cell, const struct jm_makeup *makeup, double most_w,
                         double *part_j) {
    const double most_j[JM_PARTS] = {most_w * makeup->end_s[JM_HEAD], most_w * makeup->end_s[JM_TAIL],
                                     most_w * makeup->short_s};
    double sum_j = 0;
    double room_j = 0;
    for (int part = 0; part < JM_PARTS; part++) {
        part_j[part] = fmin(fmax(part_j[part], 0), most_j[part]);
        sum_j += part_j[part];
        room_j += most_j[part] - part_j[part];
    }
    const double lacking_j = cell->energy_j - sum_j;
    for (int part = 0; part < JM_PARTS; part++) {
        const double share = lacking_j > 0 ? (most_j[part] - part_j[part]) / fmax(room_j, 1e-30)
                                           : part_j[part] / fmax(sum_j, 1e-30);
        cell->part_j[part] = (float)fmax(part_j[part] + share * lacking_j, 0);
    }
}

static double shorts_variance(const struct jm_fit *fit, const struct jm_makeup *makeup, double watts) {
    const double assumed = pow(JM_PRIOR_STRAY * watts * makeup->short_s, 2);
    /* A state seen in this look alone can take anything, whatever the fit has made of it. */
    const double fitted = jm_matrix_form(&fit->covariance, makeup->column_s);
    const double leverage = fitted / (fit->noise_scale * jm_makeup_variance(makeup, watts));
    return fmax(assumed, fit->stray_var * makeup->short_square_s) + fitted / fmax(1 - leverage, 0.01);
}

static void share_surprise(const struct jm_split *split, const struct jm_makeup *makeup, double watts,
                           double most_w, double surprise_j, struct jm_cell *cell) {
    double steady[JM_ENDS];
    double doubt[JM_ENDS];
    double variance[JM_PARTS] = {[JM_SHORTS] =
                                     makeup->short_s > 0 ? shorts_variance(&split->fit, makeup, watts) : 0};
    double total = variance[JM_SHORTS];
    for (int end = 0; end < JM_ENDS; end++) {
        steady[end] = pow(makeup->end_sd_w[end] * makeup->end_s[end], 2);
        doubt[end] = pow(makeup->end_doubt_w[end] * makeup->end_s[end], 2);
        variance[end] = steady[end] + doubt[end] + 1e-18 * makeup->end_s[end];
        total += variance[end];
    }
    total = fmax(total, 1e-30);
    /* Between two plateaus, the surprise itself shows how unlike their ends were. */
    const double doubt_scale =
        makeup->short_s > 1e-4 ? fmin(split->fit.noise_scale, 1) : surprise_j * surprise_j / total;
    double part_j[JM_PARTS] = {[JM_SHORTS] = fitted_j(split, makeup)};
    cell->part_size[JM_SHORTS] = (float)part_j[JM_SHORTS];
    for (int end = 0; end < JM_ENDS; end++) {
        part_j[end] = makeup->end_w[end] * makeup->end_s[end];
        cell->part_size[end] = (float)makeup->end_s[end];
        cell->end_var[end] = (float)(steady[end] + doubt_scale * doubt[end]);
    }
    for (int part = 0; part < JM_PARTS; part++) {
        cell->share[part] = (float)(variance[part] / total);
        part_j[part] += surprise_j * variance[part] / total;
    }
    settle_parts(cell, makeup, most_w, part_j);
}

static bool split_mixed(struct jm_split *split, const struct jm_layout *layout, const jm_schedule *schedule,
                        const struct jm_placed_look *look, const struct jm_view *view, struct jm_cell *cell) {
    struct jm_makeup seen;
    struct jm_makeup whole;
    jm_layout_makeup(layout, schedule, &look->look, view->window, &seen);
    const struct jm_makeup *makeup = &seen;
    if (cell->has_gaps) {
        jm_layout_makeup(layout, schedule, &look->look, view->support, &whole);
        makeup = &whole;
    }
    const double reach = length_s(view->support) / length_s(view->window);
    const double surprise_j = reach * (look->look.watts * length_s(view->window) - jm_makeup_known_j(&seen) -
                                       fitted_j(split, &seen));
    const double most_w = JM_CEILING_HEADROOM * fmax(layout->sensor.ceiling_w, look->look.watts);
    cell->energy_j = fmin(fmax(jm_makeup_known_j(makeup) + fitted_j(split, makeup) + surprise_j, 0),
                          most_w * length_s(view->support));
    cell->short_square_s = (float)makeup->short_square_s;
    share_surprise(split, makeup, look->look.watts, most_w, surprise_j, cell);
    if (makeup->short_s == 0) {
        return true;
    }
    cell->row = (int32_t)split->rows.count;
    for (int column = 0; column < layout->column_count; column++) {
        if (!jm_array_push(&split->rows, (float)(reach * seen.column_s[column]))) {
            return false;
        }
    }
    return true;
}

bool jm_split_build(struct jm_split *split, const struct jm_layout *layout, const jm_schedule *schedule,
                    struct jm_aim aim) {
    split->aim = aim;
    split->cells.count = split->rows.count = 0;
    if (!jm_array_reserve(&split->cells, layout->looks.count)) {
        return false;
    }
    jm_fit_solve(layout, schedule, aim, &split->fit);
    for (size_t i = 0; i < layout->looks.count; i++) {
        const struct jm_placed_look *look = &layout->looks.at[i];
        const struct jm_view view = jm_view_of(look, aim);
        struct jm_cell *cell = &split->cells.at[i];
        *cell = (struct jm_cell){.support = view.support,
                                 .weight = view.weight,
                                 .row = -1,
                                 .has_gaps = view.window.from_ns > view.support.from_ns};
        if (look->segment >= 0) {
            split_plain(cell, look);
        } else if (!split_mixed(split, layout, schedule, look, &view, cell)) {
            return false;
        }
        const bool is_fitted = cell->row >= 0 && split->fit.freedom >= 8 && !layout->sensor.is_unplaced;
        cell->look_var = (float)look_variance(layout, &split->fit, look, &view, is_fitted);
        if (is_fitted && cell->has_gaps) {
            const double unseen_s = length_s(view.support) - length_s(view.window);
            cell->look_var +=
                (float)(split->fit.stray_var * cell->short_square_s * unseen_s / length_s(view.support));
        }
    }
    split->cells.count = layout->looks.count;
    return true;
}

void jm_split_free(struct jm_split *split) {
    jm_array_free(&split->cells);
    jm_array_free(&split->rows);
}
