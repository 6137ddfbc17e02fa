/* The ranks of a node find each other through POSIX locks, so here each reports whole devices. */
#include "cli/rank.h"

void cli_rank_begin(struct cli_rank *rank, const struct cli_args *args, jm_options *options) {
    (void)rank;
    (void)args;
    (void)options;
}

void cli_rank_amend_status(struct cli_rank *rank, json_t *status) {
    (void)rank;
    (void)status;
}

void cli_rank_finish(struct cli_rank *rank, jm_session *session, json_t *result,
                     struct cli_outputs *outputs) {
    (void)rank;
    (void)session;
    (void)result;
    (void)outputs;
}

void cli_rank_leave(struct cli_rank *rank) {
    (void)rank;
}
