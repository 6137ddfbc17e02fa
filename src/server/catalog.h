/* Finds projects and runs through the store's indexes, in a time that does not grow with their number. */
#ifndef JM_SERVER_CATALOG_H
#define JM_SERVER_CATALOG_H

#include "server/call.h"

/* The row of the query's "project", among those of the call's owner. */
jm_status catalog_project(const struct call *call, int64_t *project);

/* The whole run that the call's path names, as a new reference. */
jm_status catalog_run(const struct call *call, json_t **run);

/* Appends what `convert` makes of each row, and finalizes the statement. */
jm_status catalog_collect(struct jm_store *store, sqlite3_stmt *rows, json_t *(*convert)(sqlite3_stmt *row),
                          json_t *list);

/* A walk through a project's runs, from the latest back. */
struct catalog_walk {
    int64_t project;
    const char *name;   /* exactly this one, or NULL */
    const char *search; /* part of the name, in any case, or NULL */
    const char *before; /* the id of the run to go on from, or NULL */
    bool has_more;
    size_t bytes; /* of the JSON read so far */
};

/* Appends up to `most` results, without their phases and steps; fewer if they are huge. */
jm_status catalog_runs(struct jm_store *store, struct catalog_walk *walk, size_t most, json_t *runs);

/* Drops what a run says of each device. */
void catalog_abridge(json_t *run);

#endif
