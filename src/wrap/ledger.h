/* What is kept of a run's steps for its end, in a fixed amount of memory. */
#ifndef JM_WRAP_LEDGER_H
#define JM_WRAP_LEDGER_H

#include <stdio.h>

#include "wrap/row.h"

#define WRAP_RANKED 5
#define WRAP_BINS 1024

struct wrap_ranked {
    int64_t step, steps;
    double step_j, step_s, average_w;
};

/* A zeroed one is empty. */
struct wrap_ledger {
    double steps, energy_j, estimated_j, other_j;
    bool estimated;
    uint64_t rows;
    struct wrap_ranked top[WRAP_RANKED]; /* the costliest first */
    size_t top_count;
    /* Each bin holds rows_per_bin rows. When all are full, neighbours merge. */
    struct {
        double steps, energy_j;
    } bins[WRAP_BINS];
    uint64_t rows_per_bin;
    int64_t first_step, last_step; /* before the first row, and after the last */
    bool renumbered;               /* the printed numbers do not run on, so the plot counts for itself */
};

void wrap_ledger_add(struct wrap_ledger *ledger, const struct wrap_row *row);

/* The mean, and the steps that used the most. */
void wrap_ledger_print(FILE *out, const struct wrap_ledger *ledger);

void wrap_ledger_plot(FILE *out, const struct wrap_ledger *ledger, const char *name);

#endif
