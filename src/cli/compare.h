/* A comparison under way. A function that returns false has said why, unless a signal came. */
#ifndef JM_CLI_COMPARE_H
#define JM_CLI_COMPARE_H

#include "cli/compare_plan.h"
#include "cli/runner.h"

struct compare {
    struct compare_plan plan;
    struct cli_runner runner; /* its measurement holds --out, --json and --plot */
    struct cli_outfile markdown, csv;
    struct controls *controls; /* or NULL */

    json_t *blocks; /* those that have a run */
    size_t printed_blocks;
    double idle_w, idle_after_w; /* or NAN */
    size_t runs_started, uncooled_runs;
    double hottest_uncooled_c;
};

/* Idle, then each block's warm-up and rounds. After a failure the blocks hold the runs so far. */
bool compare_run_all(struct compare *compare);

bool compare_prepare_outputs(struct compare *compare, const struct cli_args *args);

/* Call it before any thread exists, and before compare_prepare_outputs(). */
bool compare_prepare_tracking(struct compare *compare, const struct cli_args *args);

/* request is that of the run's block. */
void compare_track_run(struct compare *compare, const json_t *request, const json_t *result);

void compare_announce(const struct compare *compare);

/* Shows the blocks that have not been shown. */
bool compare_print_blocks(struct compare *compare);

/* The rest of the report, and every file. It tries all, whatever becomes of one. */
bool compare_report(struct compare *compare, bool is_complete);

#endif
