/* The steps of a tracked wrap, in a fixed amount of memory. */
#ifndef JM_CLI_TRACK_STEPS_H
#define JM_CLI_TRACK_STEPS_H

#include <jansson.h>

#include "wrap/row.h"

enum { CLI_KEPT_STEP_ROWS = 1024 };

struct cli_step_row {
    int64_t step; /* the last in it, as printed */
    int64_t steps;
    double energy_j, energy_err_j, other_j, duration_s, peak_w;
    bool has_measured, has_estimated, is_partial;
};

/* A zeroed one is empty. When all rows are full, neighbours merge. */
struct cli_track_steps {
    struct cli_step_row rows[CLI_KEPT_STEP_ROWS];
    uint64_t added;
    unsigned merges;
};

void cli_track_steps_add(struct cli_track_steps *steps, const struct wrap_row *row);

/* {"steps": {...}}, to add to the run; NULL if no step was measured. */
json_t *cli_track_steps_json(const struct cli_track_steps *steps);

#endif
