/* Uploads, and the JSON of projects and runs. */
#include "base/text.h"
#include "report/fields.h"
#include "server/answers.h"
#include "server/catalog.h"
#include "session/json.h"
#include "tracking/sql.h"

enum { HTTP_CREATED = 201, MOST_LISTED = 1000, USUAL_RUNS = 200, MOST_DAYS = 366 };

/* A sum that no run has added to is unknown, not 0. */
#define TOTALS                                                                                               \
    "runs, estimated_runs, partial_runs, low_coverage_runs, shared_runs, co2_runs, cost_runs, first_at,"     \
    "last_at, duration_s, nullif(energy_j, 0) AS energy_j,"                                                  \
    "iif(co2_runs > 0, co2_g, NULL) AS co2_g, iif(cost_runs > 0, cost, NULL) AS cost"

static json_t *value_at(sqlite3_stmt *row, int column) {
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(row, column));
    case SQLITE_FLOAT:
        return jm_json_number(sqlite3_column_double(row, column));
    default:
        return jm_json_text_or_null((const char *)sqlite3_column_text(row, column));
    }
}

static json_t *first_value(sqlite3_stmt *row) {
    return value_at(row, 0);
}

static json_t *all_values(sqlite3_stmt *row) {
    json_t *object = json_object();
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        if (json_object_set_new(object, sqlite3_column_name(row, i), value_at(row, i)) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

jm_status answer_upload(struct call *call) {
    bool is_new = false;
    const jm_status status = jm_store_add(call->store, call->owner, call->body, NULL, &is_new);
    call->status = is_new ? HTTP_CREATED : HTTP_OK;
    return status == JM_OK ? call_give_json(call, json_pack("{ss}", "id", report_text(call->body, "id")))
                           : status;
}

/* The statement, which may be NULL, asks for one row more than is listed. */
static jm_status give_list(struct call *call, const char *key, sqlite3_stmt *rows,
                           json_t *(*convert)(sqlite3_stmt *row)) {
    json_t *list = json_array();
    const jm_status status = rows != NULL ? catalog_collect(call->store, rows, convert, list) : JM_OK;
    const bool has_more = json_array_remove(list, MOST_LISTED) == 0;
    const jm_status given = call_give_json(call, json_pack("{so sb}", key, list, "more", has_more));
    return status != JM_OK ? status : given;
}

jm_status answer_projects(struct call *call) {
    sqlite3_stmt *rows = NULL;
    const jm_status status =
        call->store == NULL ? JM_OK
                            : jm_sql_prepare(call->store, &rows,
                                             "SELECT name, " TOTALS
                                             " FROM projects WHERE owner = ? ORDER BY last_at DESC LIMIT ?",
                                             "ti", call->owner, (int64_t)MOST_LISTED + 1);
    return status == JM_OK ? give_list(call, "projects", rows, all_values) : status;
}

/* The SQL takes the project's row and a limit. */
static jm_status select_in_project(const struct call *call, const char *sql, int64_t most,
                                   sqlite3_stmt **rows) {
    int64_t project = 0;
    const jm_status status = catalog_project(call, &project);
    return status == JM_OK ? jm_sql_prepare(call->store, rows, sql, "ii", project, most) : status;
}

jm_status answer_names(struct call *call) {
    sqlite3_stmt *rows = NULL;
    const jm_status status =
        select_in_project(call, "SELECT name FROM names WHERE project = ? ORDER BY last_at DESC LIMIT ?",
                          MOST_LISTED + 1, &rows);
    return status == JM_OK ? give_list(call, "names", rows, first_value) : status;
}

jm_status answer_project(struct call *call) {
    json_t *found = json_array(), *days = json_array();
    sqlite3_stmt *rows = NULL;
    jm_status status =
        select_in_project(call, "SELECT name, " TOTALS " FROM projects WHERE id = ? LIMIT ?", 1, &rows);
    status = status == JM_OK ? catalog_collect(call->store, rows, all_values, found) : status;
    if (status == JM_OK) {
        status = select_in_project(call,
                                   "SELECT date(day * 86400, 'unixepoch') AS date, " TOTALS
                                   " FROM days WHERE project = ? ORDER BY day DESC LIMIT ?",
                                   MOST_DAYS, &rows);
    }
    status = status == JM_OK ? catalog_collect(call->store, rows, all_values, days) : status;
    if (status == JM_OK) {
        json_t *project = json_array_get(found, 0);
        status =
            call_give_json(call, json_object_set(project, "days", days) == 0 ? json_incref(project) : NULL);
    }
    json_decref(found);
    json_decref(days);
    return status;
}

jm_status answer_runs(struct call *call) {
    struct catalog_walk walk = {.search = call_value(call, "search"), .before = call_value(call, "before")};
    const char *limit = call_value(call, "limit");
    uint64_t most = USUAL_RUNS;
    if (limit != NULL && (!jm_parse_unsigned(limit, &most) || most < 1 || most > MOST_LISTED)) {
        return jm_fail(JM_INVALID, "limit must be a whole number from 1 to %d", MOST_LISTED);
    }
    json_t *runs = json_array();
    jm_status status = catalog_project(call, &walk.project);
    status = status == JM_OK ? catalog_runs(call->store, &walk, most, runs) : status;
    if (status != JM_OK) {
        json_decref(runs);
        return status;
    }
    for (size_t i = 0; i < json_array_size(runs); i++) {
        catalog_abridge(json_array_get(runs, i));
    }
    const char *next =
        walk.has_more ? report_text(json_array_get(runs, json_array_size(runs) - 1), "id") : NULL;
    return call_give_json(call, json_pack("{so ss?}", "runs", runs, "next", next));
}

jm_status answer_run(struct call *call) {
    return catalog_run(call, &call->json);
}
