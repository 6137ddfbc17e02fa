#include "timeline/matrix.h"

#include <math.h>

void jm_matrix_clear(struct jm_matrix *matrix, int size) {
    matrix->size = size;
    for (int row = 0; row < size; row++) {
        memset(matrix->at[row], 0, (size_t)size * sizeof matrix->at[row][0]);
    }
}

void jm_matrix_add_outer(struct jm_matrix *matrix, const double *vector, double weight) {
    for (int row = 0; row < matrix->size; row++) {
        const double factor = weight * vector[row];
        for (int column = 0; factor != 0 && column < matrix->size; column++) {
            matrix->at[row][column] += factor * vector[column];
        }
    }
}

double jm_dot(const double *left, const double *right, int size) {
    double sum = 0;
    for (int i = 0; i < size; i++) {
        sum += left[i] * right[i];
    }
    return sum;
}

double jm_matrix_form(const struct jm_matrix *matrix, const double *vector) {
    double sum = 0;
    for (int row = 0; row < matrix->size; row++) {
        sum += vector[row] != 0 ? vector[row] * jm_dot(matrix->at[row], vector, matrix->size) : 0;
    }
    return fmax(sum, 0);
}

void jm_matrix_factor(struct jm_matrix *matrix) {
    for (int row = 0; row < matrix->size; row++) {
        double *line = matrix->at[row];
        for (int column = 0; column < row; column++) {
            line[column] =
                (line[column] - jm_dot(line, matrix->at[column], column)) / matrix->at[column][column];
        }
        /* Rounding can eat a pivot that only the prior keeps above zero. */
        line[row] = sqrt(fmax(line[row] - jm_dot(line, line, row), 1e-13 * line[row]));
    }
}

void jm_matrix_solve(const struct jm_matrix *factor, double *vector) {
    for (int row = 0; row < factor->size; row++) {
        vector[row] = (vector[row] - jm_dot(factor->at[row], vector, row)) / factor->at[row][row];
    }
    for (int row = factor->size - 1; row >= 0; row--) {
        for (int later = row + 1; later < factor->size; later++) {
            vector[row] -= factor->at[later][row] * vector[later];
        }
        vector[row] /= factor->at[row][row];
    }
}
