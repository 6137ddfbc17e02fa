/* The store's tables. A released step is never edited: a change is a new step at the end. */
#include "tracking/schema.h"

#include "base/array.h"
#include "base/text.h"
#include "tracking/sql.h"

enum { APPLICATION_ID = 0x4a4d524b }; /* "JMRK" */

/* Running totals, so that no page has to add up a project's runs. A sum skips the runs that lack the figure,
 * and the counts say how far it can be trusted. */
#define TOTALS                                                                                               \
    "runs INTEGER NOT NULL DEFAULT 0, first_at REAL, last_at REAL,"                                          \
    "energy_j REAL NOT NULL DEFAULT 0, duration_s REAL NOT NULL DEFAULT 0,"                                  \
    "co2_g REAL NOT NULL DEFAULT 0, cost REAL NOT NULL DEFAULT 0,"                                           \
    "co2_runs INTEGER NOT NULL DEFAULT 0, cost_runs INTEGER NOT NULL DEFAULT 0,"                             \
    "estimated_runs INTEGER NOT NULL DEFAULT 0, partial_runs INTEGER NOT NULL DEFAULT 0,"                    \
    "low_coverage_runs INTEGER NOT NULL DEFAULT 0, shared_runs INTEGER NOT NULL DEFAULT 0"

#define ADD_TO_TOTALS                                                                                        \
    " SET runs = runs + 1, first_at = min(ifnull(first_at, new.started_at), new.started_at),"                \
    "last_at = max(ifnull(last_at, new.started_at), new.started_at),"                                        \
    "energy_j = energy_j + ifnull(new.energy_j, 0), duration_s = duration_s + new.duration_s,"               \
    "co2_g = co2_g + ifnull(new.co2_g, 0), cost = cost + ifnull(new.cost, 0),"                               \
    "co2_runs = co2_runs + (new.co2_g NOT NULL), cost_runs = cost_runs + (new.cost NOT NULL),"               \
    "estimated_runs = estimated_runs + (new.source <> 'measured'),"                                          \
    "partial_runs = partial_runs + new.partial, shared_runs = shared_runs + new.shared,"                     \
    "low_coverage_runs = low_coverage_runs + (ifnull(new.coverage, 1) < 0.95) "

/* NOLINTBEGIN(clang-diagnostic-overlength-strings) */
#pragma GCC diagnostic ignored "-Woverlength-strings"
static const char VERSION_1[] =
    "CREATE TABLE projects (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL," TOTALS ","
    "  UNIQUE (owner, name));"
    "CREATE TABLE names (project INTEGER NOT NULL, name TEXT NOT NULL," TOTALS ","
    "  PRIMARY KEY (project, name)) WITHOUT ROWID;"
    "CREATE INDEX names_by_time ON names (project, last_at);"
    /* day counts whole days of Unix time. */
    "CREATE TABLE days (project INTEGER NOT NULL, day INTEGER NOT NULL," TOTALS ","
    "  PRIMARY KEY (project, day)) WITHOUT ROWID;"

    /* What queries sort and filter by. uid is the "id" of the JSON. */
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, uid TEXT NOT NULL,"
    "  project INTEGER NOT NULL REFERENCES projects, name TEXT NOT NULL, host TEXT NOT NULL,"
    "  source TEXT NOT NULL, started_at REAL NOT NULL, duration_s REAL NOT NULL, energy_j REAL,"
    "  energy_err_j REAL, co2_g REAL, cost REAL, coverage REAL, limit_pct REAL, locked_mhz REAL,"
    "  partial INTEGER NOT NULL, shared INTEGER NOT NULL, UNIQUE (uid, owner));"
    "CREATE INDEX runs_by_time ON runs (started_at);"
    "CREATE INDEX runs_by_project ON runs (project, started_at);"
    "CREATE INDEX runs_by_name ON runs (project, name, started_at);"
    /* The run's JSON: details has its "summary" and "steps", or is NULL, and result has the rest. */
    "CREATE TABLE documents (run INTEGER PRIMARY KEY REFERENCES runs, result TEXT NOT NULL, details TEXT);"

    "CREATE TRIGGER add_to_totals AFTER INSERT ON runs BEGIN"
    "  INSERT OR IGNORE INTO names (project, name) VALUES (new.project, new.name);"
    "  INSERT OR IGNORE INTO days (project, day)"
    "    VALUES (new.project, CAST(new.started_at / 86400 AS INTEGER));"
    "  UPDATE projects" ADD_TO_TOTALS "WHERE id = new.project;"
    "  UPDATE names" ADD_TO_TOTALS "WHERE project = new.project AND name = new.name;"
    "  UPDATE days" ADD_TO_TOTALS "WHERE project = new.project"
    "    AND day = CAST(new.started_at / 86400 AS INTEGER);"
    "END;"

    /* Runs that a server has yet to acknowledge, and until when a server has asked to be left alone. */
    "CREATE TABLE outbox (run INTEGER PRIMARY KEY REFERENCES runs, url TEXT NOT NULL,"
    "  tries INTEGER NOT NULL DEFAULT 0, refused INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX outbox_in_turn ON outbox (url, refused, tries);"
    "CREATE TABLE pauses (url TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;";
/* NOLINTEND(clang-diagnostic-overlength-strings) */

static const char *const STEPS[] = {VERSION_1};

const struct jm_schema jm_store_schema = {STEPS, (int)JM_COUNT_OF(STEPS)};

static jm_status read_version(struct jm_store *store, const struct jm_schema *schema, int *version) {
    sqlite3_stmt *row = NULL;
    const jm_status status = jm_sql_row(store, &row,
                                        "SELECT user_version, application_id, (SELECT count(*) FROM "
                                        "sqlite_master) FROM pragma_user_version, pragma_application_id",
                                        "");
    if (status != JM_OK) {
        return status;
    }
    *version = sqlite3_column_int(row, 0);
    const bool is_ours = *version == 0 ? sqlite3_column_int(row, 2) == 0
                                       : *version > 0 && sqlite3_column_int(row, 1) == APPLICATION_ID;
    sqlite3_finalize(row);
    if (!is_ours) {
        return jm_fail(JM_IO, "'%s' is another program's database: move it away, or set JOULEMARK_HOME",
                       store->path);
    }
    if (*version > schema->version) {
        return jm_fail(JM_IO,
                       "the store '%s' has version %d, from a newer joulemark, and this one knows up to %d: "
                       "upgrade joulemark, or set JOULEMARK_HOME to another folder",
                       store->path, *version, schema->version);
    }
    return JM_OK;
}

static jm_status take_steps(struct jm_store *store, const struct jm_schema *schema) {
    /* Read again, under the lock: another process may have been first. */
    int version = 0;
    jm_status status = read_version(store, schema, &version);
    for (; status == JM_OK && version < schema->version; version++) {
        char stamp[96];
        jm_format_text(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                       APPLICATION_ID, version + 1);
        status = jm_sql_script(store, schema->steps[version]);
        status = status == JM_OK ? jm_sql_script(store, stamp) : status;
    }
    return status;
}

jm_status jm_schema_migrate(struct jm_store *store, const struct jm_schema *schema,
                            enum jm_store_access access) {
    int version = 0;
    jm_status status = read_version(store, schema, &version);
    if (status != JM_OK || version == schema->version) {
        return status;
    }
    if (version == 0 && access == JM_STORE_READ) {
        return jm_fail(JM_NOT_FOUND, "no run has been tracked yet: add --track PROJECT to one");
    }
    status = jm_sql_script(store, "BEGIN IMMEDIATE");
    return status == JM_OK ? jm_sql_finish(store, take_steps(store, schema)) : status;
}
