/* Statements on a store. A failure sets jm_last_error(). */
#ifndef JM_TRACKING_SQL_H
#define JM_TRACKING_SQL_H

#include "tracking/store.h"

enum { JM_STORE_PATH_SIZE = 4096 };

struct jm_store {
    sqlite3 *database;
    char path[JM_STORE_PATH_SIZE];
};

/* types has a letter for each value, which go to ?1, ?2...: t is text or NULL, and must outlive the
 * statement; i is an int64_t; r is a double, or NAN for NULL. */
jm_status jm_sql_prepare(struct jm_store *store, sqlite3_stmt **statement, const char *sql, const char *types,
                         ...);

/* The same, stepped to its first row. Unless it gives JM_OK there is nothing to finalize; no row is
 * JM_NOT_FOUND. */
jm_status jm_sql_row(struct jm_store *store, sqlite3_stmt **row, const char *sql, const char *types, ...);

/* The same, run to its end. */
jm_status jm_sql_run(struct jm_store *store, const char *sql, const char *types, ...);

/* Any number of statements, without values. */
jm_status jm_sql_script(struct jm_store *store, const char *sql);

/* Commits if status is JM_OK, and otherwise rolls back. */
jm_status jm_sql_finish(struct jm_store *store, jm_status status);

#endif
