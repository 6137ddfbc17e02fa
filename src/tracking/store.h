/* The run store: one SQLite file. schema.c has its tables, for those who write queries of their own.
 *
 * One thread uses a store at a time, and none is carried across a fork. A reader holds writers up, so reset
 * each statement before doing anything slow.
 */
#ifndef JM_TRACKING_STORE_H
#define JM_TRACKING_STORE_H

#include <jansson.h>
#include <sqlite3.h>
#include <stdbool.h>

#include "joulemark.h"

/* Runs tracked on this machine have this owner; uploads have their key's. */
#define JM_LOCAL_OWNER ""

struct jm_store;

enum jm_store_access {
    JM_STORE_READ, /* JM_NOT_FOUND where there is no store yet */
    JM_STORE_WRITE /* makes the file, for this user only, and its folders */
};

/* The store's place under JOULEMARK_HOME or the XDG folders. */
jm_status jm_store_path(char *path, size_t size);

/* A NULL path stands for that place. An older store is migrated; a newer one is refused, untouched. */
jm_status jm_store_open(const char *path, enum jm_store_access access, struct jm_store **store);
void jm_store_close(struct jm_store *store);

sqlite3 *jm_store_database(struct jm_store *store);

/* Sets jm_last_error() from the database's latest failure, with the cure, and gives JM_IO. */
jm_status jm_store_fail(struct jm_store *store);

/* Adds a run that has its id and project; it is on disk on return, unless the caller has a transaction open.
 * JM_INVALID is the run's fault (jm_run_check), any other failure the store's. If the owner has that id
 * already, nothing changes and *is_new is false. With a URL, the run joins that server's outbox. is_new and
 * outbox_url may be NULL. */
jm_status jm_store_add(struct jm_store *store, const char *owner, const json_t *run, const char *outbox_url,
                       bool *is_new);

/* The whole run, with its summary and steps, as a new reference; or JM_NOT_FOUND. */
jm_status jm_store_get(struct jm_store *store, const char *owner, const char *id, json_t **run);

struct jm_store_query {
    const char *owner;   /* NULL: everyone's, and an uploaded run gets an "owner" field */
    const char *project; /* NULL: all */
    size_t latest;       /* only so many of the latest; 0: all */
    bool with_details;   /* "summary" and "steps" too */
};

/* Calls visit for each run, the oldest first, until it returns false. No lock is held during a call. */
jm_status jm_store_visit(struct jm_store *store, const struct jm_store_query *query,
                         bool (*visit)(void *context, json_t *run), void *context);

/* How many runs the query's owner and project have, from the running totals. */
jm_status jm_store_count(struct jm_store *store, const struct jm_store_query *query, size_t *count);

#endif
