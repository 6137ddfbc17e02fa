#include "timeline/ties.h"

#include <math.h>

/* A state is tied when its own variation is under both of these. */
static const double LEAST_VARIATION_S = 0.001;
static const double LEAST_VARIATION_SHARE = 0.05;

/* Tied powers scatter by at least this share of a GPU's range; more around their mean if one may be idle. */
static const double SCATTER_OF_CEILING = 0.2;
static const double SCATTER_WITH_IDLE = 0.7;

static void clear_sums(struct jm_overlap_sums *sums, int size) {
    jm_matrix_clear(&sums->products, size);
    memset(sums->looks_with, 0, sizeof sums->looks_with);
    sums->looks = 0;
}

void jm_overlaps_clear(struct jm_overlaps *overlaps, int size) {
    clear_sums(&overlaps->all, size);
    clear_sums(&overlaps->inner, size);
}

static void add_to_sums(struct jm_overlap_sums *sums, const double *column_s) {
    jm_matrix_add_outer(&sums->products, column_s, 1);
    for (int column = 0; column < sums->products.size; column++) {
        sums->looks_with[column] += column_s[column] > 0;
    }
    sums->looks++;
}

void jm_overlaps_add(struct jm_overlaps *overlaps, const struct jm_makeup *makeup) {
    add_to_sums(&overlaps->all, makeup->column_s);
    if (makeup->end_s[JM_HEAD] + makeup->end_s[JM_TAIL] == 0) {
        add_to_sums(&overlaps->inner, makeup->column_s);
    }
}

static void add_tie(struct jm_ties *ties, const double *blind) {
    double sum = 0;
    double sum_of_sizes = 0;
    for (int column = 0; column < ties->size; column++) {
        sum += blind[column];
        sum_of_sizes += fabs(blind[column]);
    }
    double *contrast = ties->contrast[ties->count];
    for (int column = 0; column < ties->size; column++) {
        contrast[column] = blind[column] - fabs(blind[column]) * sum / sum_of_sizes;
    }
    const double length = sqrt(jm_dot(contrast, contrast, ties->size));
    if (length < 1e-12) {
        return;
    }
    for (int column = 0; column < ties->size; column++) {
        contrast[column] /= length;
        ties->blind[ties->count][column] = blind[column];
    }
    ties->count++;
}

/* What is left of a column once the free columns have explained what they can of it, as a combination. */
static void unexplained(const struct jm_matrix *products, const int *free_columns, int free_count, int column,
                        double *combination) {
    struct jm_matrix factor;
    double weights[JM_MAX_COLUMNS];
    factor.size = free_count;
    for (int row = 0; row < free_count; row++) {
        weights[row] = products->at[free_columns[row]][column];
        for (int other = 0; other < free_count; other++) {
            factor.at[row][other] = products->at[free_columns[row]][free_columns[other]];
        }
    }
    jm_matrix_factor(&factor);
    jm_matrix_solve(&factor, weights);
    memset(combination, 0, JM_MAX_COLUMNS * sizeof *combination);
    combination[column] = 1;
    for (int row = 0; row < free_count; row++) {
        combination[free_columns[row]] = -weights[row];
    }
}

void jm_ties_find(const struct jm_overlaps *overlaps, struct jm_ties *ties) {
    /* The first and last looks of a loop would separate its phases alone, but they are its least typical. */
    const bool is_a_loop = overlaps->inner.looks >= 8 && overlaps->inner.looks >= 0.8 * overlaps->all.looks;
    const struct jm_overlap_sums *sums = is_a_loop ? &overlaps->inner : &overlaps->all;
    int free_columns[JM_MAX_COLUMNS];
    int free_count = 0;
    ties->count = 0;
    ties->is_lock_step = false;
    ties->size = sums->products.size;
    /* Columns come longest first, so a state is tied to longer ones. */
    for (int column = 0; column < ties->size; column++) {
        if (sums->looks_with[column] == 0) {
            continue;
        }
        double combination[JM_MAX_COLUMNS];
        unexplained(&sums->products, free_columns, free_count, column, combination);
        const double variation = jm_matrix_form(&sums->products, combination);
        if (variation < pow(LEAST_VARIATION_S, 2) * sums->looks_with[column] &&
            variation < pow(LEAST_VARIATION_SHARE, 2) * sums->products.at[column][column]) {
            add_tie(ties, combination);
            ties->is_lock_step |= sums->products.at[column][column] > 0.01 * sums->products.at[0][0];
        } else {
            free_columns[free_count++] = column;
        }
    }
}

double jm_tie_variance(const struct jm_ties *ties, int tie, const struct jm_layout *layout,
                       const double *watts) {
    const struct jm_sensor *sensor = &layout->sensor;
    double scatter = JM_PRIOR_SCATTER;
    double weighted_w = 0;
    double weights = 0;
    for (int column = 0; column < ties->size; column++) {
        weighted_w += fabs(ties->blind[tie][column]) * watts[column];
        weights += fabs(ties->blind[tie][column]);
        const bool is_unmarked = column < layout->own_columns && layout->states[column] == 0;
        scatter = is_unmarked && fabs(ties->contrast[tie][column]) > 0.5 ? SCATTER_WITH_IDLE : scatter;
    }
    const double scatter_w =
        fmax(scatter * weighted_w / weights,
             sensor->is_exact && !sensor->is_unplaced ? 0 : SCATTER_OF_CEILING * sensor->ceiling_w);
    return pow(scatter_w / fmax(fabs(jm_dot(ties->contrast[tie], ties->blind[tie], ties->size)), 0.1), 2);
}
