/* What compare's flags ask for. */
#ifndef JM_CLI_COMPARE_PLAN_H
#define JM_CLI_COMPARE_PLAN_H

#include "cli/command.h"
#include "cli/program.h"
#include "controls/controls.h"

enum { COMPARE_NAME_SIZE = 200 };

struct compare_command {
    char *text;   /* with its parameters filled in; NULL for an absent --prepare */
    char **words; /* NULL under --shell */
    char *shell_words[4];
    struct cli_program program;
};

struct compare_entry {
    char name[COMPARE_NAME_SIZE];
    struct compare_command command, prepare;
    double units;        /* or 0 */
    int64_t shortest_ns; /* of its runs and warm-ups so far; 0 before the first */
};

struct compare_plan {
    struct compare_entry *entries;
    size_t entry_count, baseline;
    const char *unnamed_variable; /* one of -L whose values are in names that did not ask for them */
    size_t runs, warmups, max_runs;
    bool is_abba;
    double idle_s, rest_s, cool_timeout_s;
    double cool_to_c, until_pct, worst_pct; /* NAN where not asked for */
    double *limits_pct;
    struct controls_plan controls;
};

/* Returns 0, or after a message the exit status. Free the plan either way. */
int compare_plan_read(struct compare_plan *plan, const struct cli_args *args);
void compare_plan_free(struct compare_plan *plan);

/* The part of the above that makes the entries: commands, parameters, names and units. */
bool compare_read_entries(struct compare_plan *plan, const struct cli_args *args);

#endif
