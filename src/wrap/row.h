/* One step marker, with what its steps used. */
#ifndef JM_WRAP_ROW_H
#define JM_WRAP_ROW_H

#include "wrap/figures.h"

struct wrap_row {
    int stream;
    uint64_t line;
    int64_t step;
    int64_t steps;       /* 0 where the row closes no window */
    int64_t ended_at_ns; /* Unix time */
    /* Of the whole window, or NULL. Rows with the same window number have the same figures. */
    const struct wrap_figures *figures;
    uint64_t window;
    double share; /* the row's part of the window */
    const struct wrap_devices *devices;
};

static inline double wrap_average_w(const struct wrap_figures *figures) {
    return figures->energy_j / figures->duration_s;
}

static inline double wrap_row_step_j(const struct wrap_row *row) {
    return row->figures->energy_j * row->share / (double)row->steps;
}

#endif
