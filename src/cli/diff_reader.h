/* Reads what diff compares: results, saved phases, step files, and Matcha's JSON Lines. */
#ifndef JM_CLI_DIFF_READER_H
#define JM_CLI_DIFF_READER_H

#include "base/array.h"

/* Figures are NAN where the file has none. */
struct diff_run {
    char name[512];
    bool steps_only; /* the totals are those of the steps, not of the whole run */
    bool estimated, partial;
    double energy_j, energy_err_j, duration_s, peak_w;
    double steps, step_energy_j, other_j;
};

struct diff_runs {
    struct diff_run *at;
    size_t count, capacity;
};

/* Adds the runs in a file: one, as a rule. False comes with a message. */
bool diff_read(const char *path, struct diff_runs *runs);

#endif
