/* Opens the store, and adds runs. */
#include "tracking/store.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "platform/files.h"
#include "platform/paths.h"
#include "report/fields.h"
#include "session/json.h"
#include "tracking/run.h"
#include "tracking/schema.h"
#include "tracking/sql.h"

enum { LOCK_PATIENCE_MS = 60000 };

jm_status jm_store_path(char *path, size_t size) {
    return jm_home_path(JM_HOME_DATA, "runs.db", path, size)
               ? JM_OK
               : jm_fail(JM_IO, "there is no home folder for the store: set JOULEMARK_HOME");
}

static jm_status locate(struct jm_store *store, const char *path) {
    char usual[sizeof store->path];
    const jm_status status = path == NULL ? jm_store_path(usual, sizeof usual) : JM_OK;
    if (status != JM_OK) {
        return status;
    }
    path = path != NULL ? path : usual;
    /* SQLite would take such a folder's name for a URI. */
    const char *prefix = jm_starts_with(path, "file:") ? "./" : "";
    return jm_format_text(store->path, sizeof store->path, "%s%s", prefix, path)
               ? JM_OK
               : jm_fail(JM_IO, "the store's path is too long: set JOULEMARK_HOME to a shorter one");
}

static jm_status connect_to_file(struct jm_store *store, enum jm_store_access access) {
    struct stat file;
    const bool is_new = stat(store->path, &file) != 0 && errno == ENOENT;
    if (is_new && access == JM_STORE_READ) {
        return jm_fail(JM_NOT_FOUND, "no run has been tracked yet: add --track PROJECT to one");
    }
    if (access == JM_STORE_WRITE && !jm_make_parent_folders(store->path)) {
        return jm_fail(JM_IO, "cannot make the folder of the store '%s' (%s): set JOULEMARK_HOME to another",
                       store->path, strerror(errno));
    }
    /* A reader opens it for writing too, where it may: it has to undo what a killed writer left. */
    const int flags = SQLITE_OPEN_READWRITE | (access == JM_STORE_WRITE ? SQLITE_OPEN_CREATE : 0);
    if (sqlite3_open_v2(store->path, &store->database, flags, NULL) != SQLITE_OK) {
        return jm_store_fail(store);
    }
    if (is_new) {
        chmod(store->path, 0600);
    }
    if (access == JM_STORE_WRITE && sqlite3_db_readonly(store->database, "main") == 1) {
        return jm_fail(JM_IO, "the store '%s' is read-only: change its rights, or set JOULEMARK_HOME",
                       store->path);
    }
    sqlite3_busy_timeout(store->database, LOCK_PATIENCE_MS);
    /* The journal stays SQLite's rollback journal, as WAL needs memory that all writers share, and those on
     * NFS share none. Deleting that journal is the commit, and EXTRA syncs the deletion too. */
    return jm_sql_script(store, "PRAGMA synchronous = EXTRA");
}

jm_status jm_store_open(const char *path, enum jm_store_access access, struct jm_store **store) {
    *store = calloc(1, sizeof **store);
    if (*store == NULL) {
        return jm_fail_memory();
    }
    jm_status status = locate(*store, path);
    status = status == JM_OK ? connect_to_file(*store, access) : status;
    status = status == JM_OK ? jm_schema_migrate(*store, &jm_store_schema, access) : status;
    if (status != JM_OK) {
        jm_store_close(*store);
        *store = NULL;
    }
    return status;
}

void jm_store_close(struct jm_store *store) {
    if (store != NULL) {
        sqlite3_close_v2(store->database);
    }
    free(store);
}

sqlite3 *jm_store_database(struct jm_store *store) {
    return store->database;
}

/* The big parts go apart, so that a list of runs need not read them. */
static jm_status add_documents(struct jm_store *store, int64_t row, const json_t *run) {
    static const char *const big_parts[] = {"summary", "steps"};
    json_t *result = json_copy((json_t *)run), *details = json_object();
    bool stored = true;
    /* Only the store says whose a run is. */
    json_object_del(result, "owner");
    for (size_t i = 0; i < JM_COUNT_OF(big_parts); i++) {
        json_t *part = json_object_get(run, big_parts[i]);
        if (part != NULL) {
            stored &= json_object_set(details, big_parts[i], part) == 0;
            json_object_del(result, big_parts[i]);
        }
    }
    jm_text result_text = {0}, details_text = {0};
    stored &= jm_text_add_json(&result_text, result);
    stored &= json_object_size(details) == 0 || jm_text_add_json(&details_text, json_incref(details));
    const jm_status status = stored ? jm_sql_run(store, "INSERT INTO documents VALUES (?, ?, ?)", "itt", row,
                                                 result_text.at, details_text.at)
                                    : jm_fail_memory();
    json_decref(details);
    jm_array_free(&result_text);
    jm_array_free(&details_text);
    return status;
}

static jm_status add_row(struct jm_store *store, const char *owner, const json_t *run) {
    const char *project = report_text(run, "project");
    const jm_status status =
        jm_sql_run(store, "INSERT OR IGNORE INTO projects (owner, name) VALUES (?, ?)", "tt", owner, project);
    if (status != JM_OK) {
        return status;
    }
    const double energy_j = report_number(run, "energy_j");
    return jm_sql_run(
        store,
        "INSERT INTO runs (owner, project, uid, name, host, source, started_at, duration_s, energy_j,"
        " energy_err_j, co2_g, cost, coverage, limit_pct, locked_mhz, partial, shared)"
        " VALUES (?1, (SELECT id FROM projects WHERE owner = ?1 AND name = ?2),"
        " ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "ttttttrrrrrrrrrii", owner, project, report_text(run, "id"), report_text(run, "name"),
        report_text(run, "host"), report_text(run, "source"), report_number(run, "started_at"),
        report_number(run, "duration_s"), energy_j, report_number(run, "energy_err_j"),
        report_number(run, "co2_g"), report_number(run, "cost"), report_number(run, "coverage"),
        report_number(run, "limit_pct"), report_number(run, "locked_mhz"),
        (int64_t)(report_is_true(run, "partial") || (isnan(energy_j) && !jm_run_is_phases_only(run))),
        (int64_t)jm_run_is_shared(run));
}

static jm_status add_once(struct jm_store *store, const char *owner, const json_t *run,
                          const char *outbox_url, bool *is_new) {
    sqlite3_stmt *found = NULL;
    jm_status status = jm_sql_row(store, &found, "SELECT 1 FROM runs WHERE uid = ? AND owner = ?", "tt",
                                  report_text(run, "id"), owner);
    sqlite3_finalize(found);
    *is_new = status == JM_NOT_FOUND;
    if (!*is_new) {
        return status;
    }
    status = add_row(store, owner, run);
    const int64_t row = sqlite3_last_insert_rowid(store->database);
    status = status == JM_OK ? add_documents(store, row, run) : status;
    return status == JM_OK && outbox_url != NULL
               ? jm_sql_run(store, "INSERT INTO outbox (run, url) VALUES (?, ?)", "it", row, outbox_url)
               : status;
}

jm_status jm_store_add(struct jm_store *store, const char *owner, const json_t *run, const char *outbox_url,
                       bool *is_new) {
    const bool is_alone = sqlite3_get_autocommit(store->database);
    bool was_new = false;
    jm_status status = jm_run_check(run);
    status = status == JM_OK && is_alone ? jm_sql_script(store, "BEGIN IMMEDIATE") : status;
    if (status == JM_OK) {
        status = add_once(store, owner, run, outbox_url, &was_new);
        status = is_alone ? jm_sql_finish(store, status) : status;
    }
    if (is_new != NULL) {
        *is_new = was_new && status == JM_OK;
    }
    return status;
}
