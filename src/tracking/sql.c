#include "tracking/sql.h"

#include <stdarg.h>
#include <string.h>

#include "base/error.h"

jm_status jm_store_fail(struct jm_store *store) {
    const char *cause = sqlite3_errmsg(store->database);
    const char *cure = "check the folder's rights and free space, or set JOULEMARK_HOME to another";
    const int code = sqlite3_errcode(store->database) & 0xff;
    const int system_error = sqlite3_system_errno(store->database);
    if (code == SQLITE_FULL) {
        cure = "free some space, or set JOULEMARK_HOME to another disk";
    } else if (code == SQLITE_BUSY) {
        cure = "another program keeps it locked; end that one";
    } else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
        cure = "restore it from a backup, or move it away to start a new one";
    } else if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error != 0) {
        cause = strerror(system_error);
    }
    return jm_fail(JM_IO, "cannot use the store '%s' (%s): %s", store->path, cause, cure);
}

static jm_status prepare(struct jm_store *store, sqlite3_stmt **statement, const char *sql, const char *types,
                         va_list values) {
    int code = sqlite3_prepare_v2(store->database, sql, -1, statement, NULL);
    for (int i = 0; code == SQLITE_OK && types[i] != '\0'; i++) {
        if (types[i] == 't') {
            code = sqlite3_bind_text(*statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
        } else if (types[i] == 'i') {
            code = sqlite3_bind_int64(*statement, i + 1, va_arg(values, int64_t));
        } else {
            code = sqlite3_bind_double(*statement, i + 1, va_arg(values, double));
        }
    }
    if (code == SQLITE_OK) {
        return JM_OK;
    }
    jm_store_fail(store);
    sqlite3_finalize(*statement);
    *statement = NULL;
    return JM_IO;
}

jm_status jm_sql_prepare(struct jm_store *store, sqlite3_stmt **statement, const char *sql, const char *types,
                         ...) {
    va_list values;
    va_start(values, types);
    const jm_status status = prepare(store, statement, sql, types, values);
    va_end(values);
    return status;
}

jm_status jm_sql_row(struct jm_store *store, sqlite3_stmt **row, const char *sql, const char *types, ...) {
    va_list values;
    va_start(values, types);
    jm_status status = prepare(store, row, sql, types, values);
    va_end(values);
    const int code = status == JM_OK ? sqlite3_step(*row) : SQLITE_ROW;
    if (code != SQLITE_ROW) {
        status = code == SQLITE_DONE ? jm_fail(JM_NOT_FOUND, "there is no such run") : jm_store_fail(store);
        sqlite3_finalize(*row);
        *row = NULL;
    }
    return status;
}

jm_status jm_sql_run(struct jm_store *store, const char *sql, const char *types, ...) {
    sqlite3_stmt *statement = NULL;
    va_list values;
    va_start(values, types);
    jm_status status = prepare(store, &statement, sql, types, values);
    va_end(values);
    if (status == JM_OK && sqlite3_step(statement) != SQLITE_DONE) {
        status = jm_store_fail(store);
    }
    sqlite3_finalize(statement);
    return status;
}

jm_status jm_sql_script(struct jm_store *store, const char *sql) {
    return sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK ? JM_OK : jm_store_fail(store);
}

jm_status jm_sql_finish(struct jm_store *store, jm_status status) {
    status = status == JM_OK ? jm_sql_script(store, "COMMIT") : status;
    if (!sqlite3_get_autocommit(store->database)) {
        sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
    }
    return status;
}
