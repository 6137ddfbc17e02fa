#include "server/catalog.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <wchar.h>
#include <wctype.h>

#include "base/array.h"
#include "base/text.h"
#include "tracking/sql.h"

#define MOST_BYTES_AT_ONCE ((size_t)8 << 20)
/* Up to so many matching names, the runs of each are looked up. With more, the latest runs are sifted. */
#define FEW_NAMES "200"
#define SHORTEST_ID "8"

#define RUNS_FROM(index, condition)                                                                          \
    "SELECT (SELECT result FROM documents WHERE run = id) FROM (SELECT id, started_at FROM runs INDEXED "    \
    "BY " index " WHERE project = ?1 AND started_at <= ?2 AND (started_at < ?2 OR id < ?3) AND " condition   \
    " ORDER BY started_at DESC, id DESC LIMIT ?4) ORDER BY started_at DESC, id DESC"
#define MATCHING_NAMES "SELECT name FROM names WHERE project = ?1 AND holds(name, ?5)"

jm_status catalog_project(const struct call *call, int64_t *project) {
    const char *name = call_value(call, "project");
    if (name == NULL) {
        return jm_fail(JM_INVALID, "name a project, as in ?project=NAME");
    }
    sqlite3_stmt *row = NULL;
    const jm_status status =
        call->store == NULL
            ? JM_NOT_FOUND
            : jm_sql_row(call->store, &row, "SELECT id FROM projects WHERE owner = ? AND name = ?", "tt",
                         call->owner, name);
    *project = status == JM_OK ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_finalize(row);
    return status != JM_NOT_FOUND
               ? status
               : jm_fail(status,
                         "you have no project '%.128s'; if it was uploaded, sign in with its owner's key",
                         name);
}

/* joulemark runs shows only the start of an id. */
static jm_status get_by_start(const struct call *call, json_t **run) {
    sqlite3_stmt *row = NULL;
    char id[JM_RUN_ID_SIZE];
    const jm_status status =
        jm_sql_row(call->store, &row,
                   "SELECT min(uid) FROM runs WHERE uid >= ?1 AND uid < ?1 || 'g' AND owner = ?2"
                   " AND length(?1) >= " SHORTEST_ID " GROUP BY owner HAVING count(*) = 1",
                   "tt", call->run_id, call->owner);
    if (status != JM_OK) {
        return status;
    }
    jm_copy_text(id, sizeof id, (const char *)sqlite3_column_text(row, 0));
    sqlite3_finalize(row);
    return jm_store_get(call->store, call->owner, id, run);
}

jm_status catalog_run(const struct call *call, json_t **run) {
    *run = NULL;
    const jm_status status = call->store == NULL ? JM_NOT_FOUND : get_by_start(call, run);
    return status != JM_NOT_FOUND
               ? status
               : jm_fail(status, "you have no such run; if it was uploaded, sign in with its owner's key");
}

jm_status catalog_collect(struct jm_store *store, sqlite3_stmt *rows, json_t *(*convert)(sqlite3_stmt *row),
                          json_t *list) {
    int code = SQLITE_ROW;
    while ((code = sqlite3_step(rows)) == SQLITE_ROW && json_array_append_new(list, convert(rows)) == 0) {
    }
    const jm_status status = code == SQLITE_DONE  ? JM_OK
                             : code == SQLITE_ROW ? jm_fail_memory()
                                                  : jm_store_fail(store);
    sqlite3_finalize(rows);
    return status;
}

/* In the thread's locale. False for what is not UTF-8, or is longer than any name. */
static bool fold(sqlite3_value *value, wchar_t folded[JM_LONGEST_RUN_NAME + 1]) {
    const char *text = (const char *)sqlite3_value_text(value);
    const size_t length = text != NULL ? mbstowcs(folded, text, JM_LONGEST_RUN_NAME + 1) : SIZE_MAX;
    for (size_t i = 0; length <= JM_LONGEST_RUN_NAME && i < length; i++) {
        folded[i] = (wchar_t)towlower(towupper((wint_t)folded[i]));
    }
    return length <= JM_LONGEST_RUN_NAME;
}

/* SQLite's LIKE would fold ASCII alone, and take % and _ for patterns. */
static void holds(sqlite3_context *context, int count, sqlite3_value **values) {
    wchar_t name[JM_LONGEST_RUN_NAME + 1], part[JM_LONGEST_RUN_NAME + 1];
    (void)count;
    if (fold(values[0], name) && fold(values[1], part)) {
        sqlite3_result_int(context, wcsstr(name, part) != NULL);
        return;
    }
    const char *whole = (const char *)sqlite3_value_text(values[0]);
    const char *wanted = (const char *)sqlite3_value_text(values[1]);
    sqlite3_result_int(context, whole != NULL && wanted != NULL && strstr(whole, wanted) != NULL);
}

/* One for all threads. Where the system lacks it, only ASCII is folded. */
static locale_t unicode;

static void load_unicode(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static jm_status plan_search(struct jm_store *store, const struct catalog_walk *walk, const char **sql) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    uselocale(unicode);
    sqlite3_create_function(jm_store_database(store), "holds", 2, SQLITE_UTF8, NULL, holds, NULL, NULL);
    sqlite3_stmt *row = NULL;
    const jm_status status = jm_sql_row(store, &row, MATCHING_NAMES " LIMIT 1 OFFSET " FEW_NAMES, "itttt",
                                        walk->project, NULL, NULL, NULL, walk->search);
    sqlite3_finalize(row);
    *sql = status == JM_OK ? RUNS_FROM("runs_by_project", "holds(name, ?5)")
                           : RUNS_FROM("runs_by_name", "name IN (" MATCHING_NAMES ")");
    return status == JM_NOT_FOUND ? JM_OK : status;
}

static jm_status find_place(struct jm_store *store, const struct catalog_walk *walk, double *started_at,
                            int64_t *id) {
    sqlite3_stmt *row = NULL;
    const jm_status status =
        jm_sql_row(store, &row, "SELECT started_at, id FROM runs WHERE uid = ? AND +project = ?", "ti",
                   walk->before, walk->project);
    if (status == JM_OK) {
        *started_at = sqlite3_column_double(row, 0);
        *id = sqlite3_column_int64(row, 1);
    }
    sqlite3_finalize(row);
    return status != JM_NOT_FOUND ? status
                                  : jm_fail(JM_INVALID, "before must be the id of a run of the project");
}

static jm_status start_walk(struct jm_store *store, const struct catalog_walk *walk, size_t most,
                            sqlite3_stmt **rows) {
    const char *sql = walk->name != NULL ? RUNS_FROM("runs_by_name", "name = ?5")
                                         : RUNS_FROM("runs_by_project", "?5 IS NULL");
    double started_at = INFINITY;
    int64_t id = 0;
    jm_status status = walk->before != NULL ? find_place(store, walk, &started_at, &id) : JM_OK;
    status = status == JM_OK && walk->search != NULL ? plan_search(store, walk, &sql) : status;
    return status != JM_OK
               ? status
               : jm_sql_prepare(store, rows, sql, "iriit", walk->project, started_at, id, (int64_t)most + 1,
                                walk->name != NULL ? walk->name : walk->search);
}

jm_status catalog_runs(struct jm_store *store, struct catalog_walk *walk, size_t most, json_t *runs) {
    const size_t most_bytes = walk->bytes + MOST_BYTES_AT_ONCE;
    sqlite3_stmt *rows = NULL;
    jm_status status = start_walk(store, walk, most, &rows);
    walk->has_more = false;
    for (size_t count = 0; status == JM_OK; count++) {
        const int code = sqlite3_step(rows);
        if (code != SQLITE_ROW || count == most || walk->bytes > most_bytes) {
            walk->has_more = code == SQLITE_ROW;
            status = code == SQLITE_ROW || code == SQLITE_DONE ? JM_OK : jm_store_fail(store);
            break;
        }
        json_t *run = json_loads((const char *)sqlite3_column_text(rows, 0), 0, NULL);
        walk->bytes += (size_t)sqlite3_column_bytes(rows, 0);
        if (json_array_append_new(runs, run) != 0) {
            status = jm_fail(JM_IO, "a run in the store is damaged, or memory is short");
        }
    }
    sqlite3_finalize(rows);
    return status;
}

void catalog_abridge(json_t *run) {
    static const char *const parts[] = {"meters", "devices", "uncounted"};
    for (size_t i = 0; i < JM_COUNT_OF(parts); i++) {
        json_object_del(run, parts[i]);
    }
}
