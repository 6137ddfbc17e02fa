#include "timeline/fit.h"

#include <math.h>

#include "timeline/ties.h"

static const double MOST_DRIFTED_NS = 2e6;
static const double PRIOR_NOISE = 0.005;
static const double LEAST_NOISE = 0.0002;
static const double MOST_CORRELATION = 0.47; /* errors of dating alone give -0.5 */
static const double MOST_NOISE = 0.01;       /* beyond this it is the load that varies, not the sensor */

static int64_t true_ns(struct jm_aim aim, int64_t dated_ns) {
    const double drifted_ns = aim.drift * (double)(dated_ns - aim.pivot_ns);
    return dated_ns - aim.lag_ns - (int64_t)fmax(fmin(drifted_ns, MOST_DRIFTED_NS), -MOST_DRIFTED_NS);
}

struct jm_view jm_view_of(const struct jm_placed_look *look, struct jm_aim aim) {
    const struct jm_span own = {true_ns(aim, look->look.from_ns), true_ns(aim, look->look.to_ns)};
    if (aim.window_ns == 0 || look->merged) {
        return (struct jm_view){own, own, 1};
    }
    const struct jm_span window = {own.to_ns - aim.window_ns, own.to_ns};
    if (window.from_ns >= own.from_ns) {
        return (struct jm_view){window, own, 1};
    }
    return (struct jm_view){window, window, (double)(own.to_ns - own.from_ns) / (double)aim.window_ns};
}

double jm_makeup_known_j(const struct jm_makeup *makeup) {
    return jm_dot(makeup->end_s, makeup->end_w, JM_ENDS);
}

static double known_variance(const struct jm_makeup *makeup, bool with_doubt) {
    double variance = 0;
    for (int end = 0; end < JM_ENDS; end++) {
        const double doubt_w = with_doubt ? makeup->end_doubt_w[end] : 0;
        variance += makeup->end_s[end] * makeup->end_s[end] *
                    (makeup->end_sd_w[end] * makeup->end_sd_w[end] + doubt_w * doubt_w);
    }
    return variance;
}

double jm_makeup_variance(const struct jm_makeup *makeup, double watts) {
    const double length_s = makeup->short_s + makeup->end_s[JM_HEAD] + makeup->end_s[JM_TAIL];
    const double stray_j = JM_PRIOR_STRAY * watts * makeup->short_s;
    const double noise_j = PRIOR_NOISE * watts * length_s;
    return known_variance(makeup, true) + stray_j * stray_j + noise_j * noise_j + 1e-12;
}

double jm_unseen_sd_w(const struct jm_sensor *sensor, double mean_w) {
    return fmax(sensor->ceiling_w - mean_w, mean_w) / JM_Z95;
}

/* One look that holds short segments. */
struct row {
    struct jm_makeup makeup;
    double watts, energy_j;
    double short_j; /* what the plateaus leave for the short segments */
    double weight;
};

static bool read_row(const struct jm_layout *layout, const jm_schedule *schedule, struct jm_aim aim,
                     size_t index, struct row *row) {
    const struct jm_placed_look *look = &layout->looks.at[index];
    if (look->segment >= 0) {
        return false;
    }
    const struct jm_view view = jm_view_of(look, aim);
    jm_layout_makeup(layout, schedule, &look->look, view.window, &row->makeup);
    row->watts = look->look.watts;
    row->energy_j = row->watts * jm_seconds(view.window.to_ns - view.window.from_ns);
    row->short_j = row->energy_j - jm_makeup_known_j(&row->makeup);
    row->weight = view.weight;
    return row->makeup.short_s > 0;
}

struct equations {
    struct jm_matrix normal;
    double right[JM_MAX_COLUMNS];
    double squares, rows, mean_w;
};

/* An error in the date of a step adds to one look what it takes from the next. Each row is therefore freed of
 * what the one before it predicts of its error, given this correlation. */
struct whitener {
    double correlation;
    size_t next_look;
    double column_s[JM_MAX_COLUMNS], short_j, sd_j, left_var; /* of the row before */
};

static double whiten(struct whitener *before, size_t look, int size, double variance, struct row *row) {
    const double covariance =
        look == before->next_look ? before->correlation * before->sd_j * sqrt(variance) : 0;
    const double carried = covariance != 0 ? covariance / before->left_var : 0;
    for (int column = 0; column < size; column++) {
        row->makeup.column_s[column] -= carried * before->column_s[column];
        before->column_s[column] = row->makeup.column_s[column];
    }
    row->short_j -= carried * before->short_j;
    before->short_j = row->short_j;
    before->sd_j = sqrt(variance);
    before->left_var = variance - carried * covariance;
    before->next_look = look + 1;
    return before->left_var;
}

static void gather(const struct jm_layout *layout, const jm_schedule *schedule, struct jm_aim aim,
                   double correlation, struct equations *equations, struct jm_overlaps *overlaps) {
    const int size = layout->column_count;
    jm_matrix_clear(&equations->normal, size);
    memset(equations->right, 0, sizeof equations->right);
    equations->squares = equations->rows = 0;
    /* The mean is of the looks, not of what is left for the short segments: that may be all noise. */
    double energy_j = 1e-9 * jm_array_last(&layout->looks)->look.watts;
    double short_s = 1e-9;
    struct row row;
    for (size_t i = 0; i < layout->looks.count; i++) {
        if (read_row(layout, schedule, aim, i, &row)) {
            energy_j += row.watts * row.makeup.short_s;
            short_s += row.makeup.short_s;
        }
    }
    equations->mean_w = energy_j / short_s;
    struct whitener whitener = {.correlation = correlation};
    for (size_t i = 0; i < layout->looks.count; i++) {
        if (!read_row(layout, schedule, aim, i, &row)) {
            continue;
        }
        if (overlaps != NULL) {
            jm_overlaps_add(overlaps, &row.makeup);
        }
        /* Weighting a look by its own reading would favour the looks that noise made low. */
        const double doubt_j = layout->looks.at[i].look.doubt_j;
        const double variance = jm_makeup_variance(&row.makeup, equations->mean_w) + doubt_j * doubt_j;
        const double weight = row.weight / whiten(&whitener, i, size, variance, &row);
        jm_matrix_add_outer(&equations->normal, row.makeup.column_s, weight);
        for (int column = 0; column < size; column++) {
            equations->right[column] += weight * row.makeup.column_s[column] * row.short_j;
        }
        equations->squares += weight * row.short_j * row.short_j;
        equations->rows += row.weight;
    }
}

/* Solves with the data's variance scaled, a prior over the device's range, and each tie held stiff. */
static void solve(const struct jm_layout *layout, const struct equations *equations, double noise_scale,
                  const struct jm_ties *ties, struct jm_matrix *factor, double *watts) {
    const int size = layout->column_count;
    const double prior = pow(jm_unseen_sd_w(&layout->sensor, equations->mean_w), -2);
    double stiffest = prior;
    factor->size = size;
    for (int row = 0; row < size; row++) {
        for (int column = 0; column < size; column++) {
            factor->at[row][column] = equations->normal.at[row][column] / noise_scale;
        }
        factor->at[row][row] += prior;
        watts[row] = equations->right[row] / noise_scale + prior * equations->mean_w;
        stiffest = fmax(stiffest, factor->at[row][row]);
    }
    for (int tie = 0; ties != NULL && tie < ties->count; tie++) {
        jm_matrix_add_outer(factor, ties->contrast[tie], 100 * stiffest);
    }
    jm_matrix_factor(factor);
    jm_matrix_solve(factor, watts);
}

static double misfit_of(const struct equations *equations, const double *watts) {
    return fmax(equations->squares - 2 * jm_dot(watts, equations->right, equations->normal.size) +
                    jm_matrix_form(&equations->normal, watts),
                0);
}

/* Each state uses up as much of a look as the data, not the prior, decide of it. */
static double freedom_of(const struct equations *equations, const struct jm_matrix *factor,
                         double noise_scale) {
    double used = 0;
    for (int column = 0; column < factor->size; column++) {
        double vector[JM_MAX_COLUMNS];
        memcpy(vector, equations->normal.at[column], (size_t)factor->size * sizeof *vector);
        jm_matrix_solve(factor, vector);
        used += vector[column] / noise_scale;
    }
    return fmax(equations->rows - used, 0);
}

/* So that a perfect fit is not infinitely better than a nearly perfect one. */
static const double LEAST_NOISE_SCALE = 2e-5;

double jm_fit_misfit(const struct jm_layout *layout, const jm_schedule *schedule, struct jm_aim aim,
                     double *freedom) {
    struct equations equations;
    struct jm_matrix factor;
    double watts[JM_MAX_COLUMNS];
    gather(layout, schedule, aim, 0, &equations, NULL);
    solve(layout, &equations, 0.01, NULL, &factor, watts);
    *freedom = fmax(equations.rows - layout->column_count, 0);
    return (misfit_of(&equations, watts) + LEAST_NOISE_SCALE * (*freedom + 1)) / (*freedom + 1);
}

/* The assumed figure counts as two looks at first, and fades as real ones come. */
static double with_prior(double measured_sum, double freedom, double assumed) {
    const double prior_looks = 2 / (1 + freedom * freedom / 16);
    return (measured_sum + prior_looks * assumed) / (freedom + prior_looks);
}

/* Returns the correlation of neighbouring residuals, where there are enough to tell. */
static double measure_residuals(const struct jm_layout *layout, const jm_schedule *schedule,
                                struct jm_aim aim, const struct equations *equations, struct jm_fit *fit) {
    double excess = 0;
    double short_squares = 1e-18;
    double residual_squares = 0;
    double energy_squares = 1e-18;
    double neighbour_products = 0;
    double before_j = 0;
    struct row row;
    for (size_t i = 0; i < layout->looks.count; i++) {
        if (!read_row(layout, schedule, aim, i, &row)) {
            before_j = 0;
        } else {
            const double residual_j =
                row.short_j - jm_dot(row.makeup.column_s, fit->watts, layout->column_count);
            excess += residual_j * residual_j - known_variance(&row.makeup, false);
            short_squares += row.makeup.short_square_s;
            residual_squares += residual_j * residual_j;
            energy_squares += row.energy_j * row.energy_j;
            neighbour_products += before_j * residual_j;
            before_j = residual_j;
        }
    }
    fit->stray_var = with_prior(equations->rows * fmax(excess, 0) / short_squares, fit->freedom,
                                pow(JM_PRIOR_STRAY * equations->mean_w, 2));
    const double by_fit =
        fit->freedom >= 8 ? sqrt(residual_squares / energy_squares * equations->rows / fit->freedom) : NAN;
    const double noise = isnan(by_fit) ? layout->noise : by_fit;
    fit->noise = isnan(noise) ? PRIOR_NOISE : fmin(fmax(noise, LEAST_NOISE), MOST_NOISE);
    fit->noise = layout->sensor.is_exact ? 0 : fit->noise;
    const double correlation =
        fit->freedom >= 16 && residual_squares > 0 ? neighbour_products / residual_squares : 0;
    return fmax(fmin(correlation, MOST_CORRELATION), -MOST_CORRELATION);
}

static void find_covariance(const struct jm_layout *layout, const struct jm_matrix *factor,
                            const struct jm_ties *ties, struct jm_fit *fit) {
    jm_matrix_clear(&fit->covariance, factor->size);
    for (int column = 0; column < factor->size; column++) {
        fit->covariance.at[column][column] = 1;
        jm_matrix_solve(factor, fit->covariance.at[column]);
    }
    for (int tie = 0; tie < ties->count; tie++) {
        jm_matrix_add_outer(&fit->covariance, ties->blind[tie],
                            jm_tie_variance(ties, tie, layout, fit->watts));
    }
}

static void solve_with_scale(const struct jm_layout *layout, const struct equations *equations,
                             const struct jm_ties *ties, struct jm_matrix *factor, struct jm_fit *fit) {
    fit->noise_scale = 0.01;
    for (int round = 0; round < 2; round++) {
        solve(layout, equations, fit->noise_scale, ties, factor, fit->watts);
        fit->freedom = freedom_of(equations, factor, fit->noise_scale);
        fit->noise_scale =
            fmax(with_prior(misfit_of(equations, fit->watts), fit->freedom, 1), LEAST_NOISE_SCALE);
    }
    solve(layout, equations, fit->noise_scale, ties, factor, fit->watts);
}

void jm_fit_solve(const struct jm_layout *layout, const jm_schedule *schedule, struct jm_aim aim,
                  struct jm_fit *fit) {
    struct equations equations;
    struct jm_overlaps overlaps;
    struct jm_ties ties;
    struct jm_matrix factor;
    jm_overlaps_clear(&overlaps, layout->column_count);
    gather(layout, schedule, aim, 0, &equations, &overlaps);
    jm_ties_find(&overlaps, &ties);
    fit->is_in_lock_step = ties.is_lock_step;
    solve_with_scale(layout, &equations, &ties, &factor, fit);
    const double correlation = measure_residuals(layout, schedule, aim, &equations, fit);
    if (fabs(correlation) * sqrt(fit->freedom) > 1) {
        gather(layout, schedule, aim, correlation, &equations, NULL);
        solve_with_scale(layout, &equations, &ties, &factor, fit);
    }
    for (int column = 0; column < layout->column_count; column++) {
        const double most_w = JM_CEILING_HEADROOM * fmax(layout->sensor.ceiling_w, 10 * equations.mean_w);
        fit->watts[column] = fmax(fmin(fit->watts[column], most_w), 1e-3 * equations.mean_w + 1e-9);
    }
    find_covariance(layout, &factor, &ties, fit);
}
