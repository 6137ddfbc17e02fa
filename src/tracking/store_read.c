/* Reads runs back. */
#include "base/error.h"
#include "session/json.h"
#include "tracking/sql.h"

#define PROJECTS_ASKED "projects WHERE (?1 ISNULL OR owner = ?1) AND (?2 ISNULL OR name = ?2)"
#define RUNS_ASKED "runs INDEXED BY runs_by_time WHERE project IN (SELECT id FROM " PROJECTS_ASKED ")"

enum { RUNS_AT_ONCE = 200 };

/* Where a walk through the runs stands. */
struct place {
    double started_at;
    int64_t row;
};

static const char *text_of(sqlite3_stmt *row, int column) {
    return (const char *)sqlite3_column_text(row, column);
}

/* The first two columns are the result, and the details or NULL. */
static jm_status parse_run(struct jm_store *store, sqlite3_stmt *row, json_t **run) {
    *run = json_loads(text_of(row, 0), 0, NULL);
    if (json_is_object(*run) && (text_of(row, 1) == NULL ||
                                 json_object_update_new(*run, json_loads(text_of(row, 1), 0, NULL)) == 0)) {
        return JM_OK;
    }
    json_decref(*run);
    *run = NULL;
    return jm_fail(JM_IO, "a run in the store '%s' is damaged: restore the file from a backup", store->path);
}

jm_status jm_store_get(struct jm_store *store, const char *owner, const char *id, json_t **run) {
    sqlite3_stmt *row = NULL;
    *run = NULL;
    jm_status status =
        jm_sql_row(store, &row,
                   "SELECT result, details FROM runs JOIN documents ON run = id WHERE uid = ? AND owner = ?",
                   "tt", id, owner);
    status = status == JM_OK ? parse_run(store, row, run) : status;
    sqlite3_finalize(row);
    return status;
}

jm_status jm_store_count(struct jm_store *store, const struct jm_store_query *query, size_t *count) {
    sqlite3_stmt *row = NULL;
    const jm_status status =
        jm_sql_row(store, &row, "SELECT sum(runs) FROM " PROJECTS_ASKED, "tt", query->owner, query->project);
    *count = status == JM_OK ? (size_t)sqlite3_column_int64(row, 0) : 0;
    sqlite3_finalize(row);
    return status;
}

static jm_status find_start(struct jm_store *store, const struct jm_store_query *query, struct place *place) {
    *place = (struct place){-1, 0};
    if (query->latest == 0) {
        return JM_OK;
    }
    sqlite3_stmt *row = NULL;
    const jm_status status = jm_sql_row(
        store, &row, "SELECT started_at, id FROM " RUNS_ASKED " ORDER BY 1 DESC, 2 DESC LIMIT 1 OFFSET ?3",
        "tti", query->owner, query->project, query->latest < INT32_MAX ? (int64_t)query->latest : INT32_MAX);
    if (status == JM_OK) {
        *place = (struct place){sqlite3_column_double(row, 0), sqlite3_column_int64(row, 1)};
    }
    sqlite3_finalize(row);
    return status == JM_NOT_FOUND ? JM_OK : status;
}

static jm_status read_batch(struct jm_store *store, const struct jm_store_query *query, struct place *place,
                            json_t *batch) {
    sqlite3_stmt *row = NULL;
    jm_status status = jm_sql_prepare(
        store, &row,
        "SELECT result, CASE WHEN ?5 THEN details END, owner, started_at, id FROM"
        " (SELECT owner, started_at, id FROM " RUNS_ASKED " AND (started_at, id) > (?3, ?4)"
        "  ORDER BY started_at, id LIMIT ?6) JOIN documents ON run = id ORDER BY started_at, id",
        "ttriii", query->owner, query->project, place->started_at, place->row, (int64_t)query->with_details,
        (int64_t)RUNS_AT_ONCE);
    for (int code = 0; status == JM_OK && (code = sqlite3_step(row)) != SQLITE_DONE;) {
        json_t *run = NULL;
        status = code == SQLITE_ROW ? parse_run(store, row, &run) : jm_store_fail(store);
        if (status == JM_OK) {
            if (query->owner == NULL && sqlite3_column_bytes(row, 2) > 0) {
                json_object_set_new(run, "owner", jm_json_text(text_of(row, 2)));
            }
            *place = (struct place){sqlite3_column_double(row, 3), sqlite3_column_int64(row, 4)};
            status = json_array_append_new(batch, run) == 0 ? JM_OK : jm_fail_memory();
        }
    }
    sqlite3_finalize(row);
    return status;
}

jm_status jm_store_visit(struct jm_store *store, const struct jm_store_query *query,
                         bool (*visit)(void *context, json_t *run), void *context) {
    struct place place;
    jm_status status = find_start(store, query, &place);
    for (bool goes_on = true; status == JM_OK && goes_on;) {
        json_t *batch = json_array();
        status = read_batch(store, query, &place, batch);
        for (size_t i = 0; status == JM_OK && goes_on && i < json_array_size(batch); i++) {
            goes_on = visit(context, json_array_get(batch, i));
        }
        goes_on &= json_array_size(batch) == RUNS_AT_ONCE;
        json_decref(batch);
    }
    return status;
}
