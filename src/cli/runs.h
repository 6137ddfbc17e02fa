/* The parts of `joulemark runs`. Each is false, with a message, on failure. */
#ifndef JM_CLI_RUNS_H
#define JM_CLI_RUNS_H

#include "cli/outfile.h"
#include "tracking/store.h"

struct runs_source {
    struct jm_store *store; /* NULL where nothing was ever tracked */
    struct jm_store_query query;
    size_t count; /* of the runs that match, whatever query.latest is */
};

bool runs_visit(const struct runs_source *source, bool (*visit)(void *context, json_t *run), void *context);

bool runs_print_table(const struct runs_source *source);

/* Adds the runs that the file lacks, and keeps the rows that it has. */
bool runs_export_codecarbon(const struct runs_source *source, const struct cli_outfile *file);

#endif
