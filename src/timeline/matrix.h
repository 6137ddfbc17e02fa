/* The little linear algebra that the fit needs: symmetric matrices of a few dozen rows. */
#ifndef JM_TIMELINE_MATRIX_H
#define JM_TIMELINE_MATRIX_H

#include "timeline/layout.h"

/* Only the first size rows and columns are set. */
struct jm_matrix {
    int size;
    double at[JM_MAX_COLUMNS][JM_MAX_COLUMNS];
};

void jm_matrix_clear(struct jm_matrix *matrix, int size);

/* matrix += weight * vector * vector' */
void jm_matrix_add_outer(struct jm_matrix *matrix, const double *vector, double weight);

/* vector' * matrix * vector */
double jm_matrix_form(const struct jm_matrix *matrix, const double *vector);

/* The lower triangle becomes the Cholesky factor. The matrix must be positive definite. */
void jm_matrix_factor(struct jm_matrix *matrix);

/* Replaces vector with the solution. */
void jm_matrix_solve(const struct jm_matrix *factor, double *vector);

double jm_dot(const double *left, const double *right, int size);

#endif
