/* A measured command's dealings with the other ranks of its job. Outside a job these do nothing. */
#ifndef JM_CLI_RANK_H
#define JM_CLI_RANK_H

#include "cli/outputs.h"
#include "cluster/launch.h"
#include "cluster/roll.h"

/* It starts zeroed. */
struct cli_rank {
    bool is_in_job, is_traced, shares_out_file, had_company;
    struct cluster_launch launch;
    struct cluster_roll roll;
};

/* Before the session opens. */
void cli_rank_begin(struct cli_rank *rank, const struct cli_args *args, jm_options *options);

/* Takes out of a status the warning against adding up figures, where ranks see to it that they do add up. */
void cli_rank_amend_status(struct cli_rank *rank, json_t *status);

/* Makes the result this rank's share. Where ranks have one --out file, it writes that and takes it out of
 * `outputs`. */
void cli_rank_finish(struct cli_rank *rank, jm_session *session, json_t *result, struct cli_outputs *outputs);

/* Where there was no result. */
void cli_rank_leave(struct cli_rank *rank);

#endif
