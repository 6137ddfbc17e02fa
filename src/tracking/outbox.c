#include "tracking/outbox.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "tracking/client.h"
#include "tracking/run.h"
#include "tracking/sql.h"

static const struct {
    int request_ms, whole_ms;
} PATIENCE[] = {[JM_IN_PASSING] = {5000, 10000}, [JM_ON_REQUEST] = {60000, 600000}};

struct sending {
    struct jm_store *store;
    const char *url;
    struct jm_client client;
    int64_t deadline_ns;
    size_t sent, refused;
    struct jm_answer refusal; /* the latest */
    char obstacle[sizeof((struct jm_answer *)0)->reason];
};

static double unix_s(void) {
    return jm_seconds(jm_now_ns() + jm_unix_offset_ns());
}

static bool stop_for(struct sending *sending, const char *obstacle) {
    jm_copy_text(sending->obstacle, sizeof sending->obstacle, obstacle);
    return false;
}

static bool check(struct sending *sending, jm_status status) {
    return status == JM_OK || stop_for(sending, jm_last_error());
}

/* One process sends at a time, or each of 32 would send the runs of all. The lock is an empty database: it
 * works wherever the store does, and ends with its process. Without one, runs are still kept once. */
static bool take_turn(struct sending *sending, sqlite3 **lock) {
    char path[JM_STORE_PATH_SIZE + sizeof JM_OUTBOX_LOCK_SUFFIX];
    jm_format_text(path, sizeof path, "%s" JM_OUTBOX_LOCK_SUFFIX, sending->store->path);
    return sqlite3_open(path, lock) != SQLITE_OK ||
           sqlite3_busy_timeout(*lock, (int)((sending->deadline_ns - jm_now_ns()) / JM_MS)) != SQLITE_OK ||
           sqlite3_exec(*lock, "PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE", NULL, NULL, NULL) !=
               SQLITE_BUSY ||
           stop_for(sending, "another joulemark is busy sending");
}

/* The pause is in the store, so that later programs keep to it too. */
static bool await_pause(struct sending *sending) {
    sqlite3_stmt *row = NULL;
    const jm_status status =
        jm_sql_row(sending->store, &row, "SELECT until FROM pauses WHERE url = ?", "t", sending->url);
    const double wait_s = status == JM_OK ? fmax(sqlite3_column_double(row, 0) - unix_s(), 0) : 0;
    sqlite3_finalize(row);
    if (wait_s > fmax(jm_seconds(sending->deadline_ns - jm_now_ns()), 0)) {
        jm_format_text(sending->obstacle, sizeof sending->obstacle,
                       "it has asked for a pause (HTTP 429), of which %lld s are left",
                       (long long)ceil(wait_s));
        return false;
    }
    if (jm_now_ns() >= sending->deadline_ns) {
        return stop_for(sending, "there was no time for all of them");
    }
    jm_sleep_until(jm_now_ns() + jm_nanoseconds(wait_s));
    return status == JM_NOT_FOUND || check(sending, status);
}

/* False where the next run would fare no better. */
static bool note_answer(struct sending *sending, int64_t row, const struct jm_answer *answer) {
    struct jm_store *store = sending->store;
    switch (answer->outcome) {
    case JM_ACCEPTED:
        sending->sent++;
        return check(sending, jm_sql_run(store, "DELETE FROM outbox WHERE run = ?", "i", row));
    case JM_REFUSED:
        sending->refused++;
        sending->refusal = *answer;
        return check(sending, jm_sql_run(store, "UPDATE outbox SET refused = 1 WHERE run = ?", "i", row));
    case JM_TOO_SOON:
        return check(sending, jm_sql_run(store, "INSERT OR REPLACE INTO pauses VALUES (?, ?)", "tr",
                                         sending->url, unix_s() + answer->wait_s));
    default:
        /* It goes to the back, in case it is this run that the server chokes on. */
        jm_sql_run(store, "UPDATE outbox SET tries = tries + 1 WHERE run = ?", "i", row);
        return stop_for(sending, answer->reason);
    }
}

static bool send_next(struct sending *sending) {
    sqlite3_stmt *next = NULL;
    jm_status status = jm_sql_row(sending->store, &next,
                                  "SELECT run, uid FROM outbox JOIN runs ON id = run"
                                  " WHERE url = ? AND refused = 0 ORDER BY tries, run LIMIT 1",
                                  "t", sending->url);
    if (status != JM_OK) {
        return status != JM_NOT_FOUND && check(sending, status);
    }
    char id[JM_RUN_ID_SIZE];
    const int64_t row = sqlite3_column_int64(next, 0);
    jm_copy_text(id, sizeof id, (const char *)sqlite3_column_text(next, 1));
    sqlite3_finalize(next);
    json_t *run = NULL;
    if (!await_pause(sending) || !check(sending, jm_store_get(sending->store, JM_LOCAL_OWNER, id, &run))) {
        return false;
    }
    struct jm_answer answer;
    jm_client_upload(&sending->client, run, &answer);
    json_decref(run);
    return note_answer(sending, row, &answer);
}

static size_t count_waiting(struct sending *sending) {
    sqlite3_stmt *row = NULL;
    const bool is_counted = check(
        sending, jm_sql_row(sending->store, &row, "SELECT count(*) FROM outbox WHERE url = ? AND refused = 0",
                            "t", sending->url));
    const size_t count = is_counted ? (size_t)sqlite3_column_int64(row, 0) : 0;
    sqlite3_finalize(row);
    return count;
}

static void explain(const struct sending *sending, struct jm_delivery *delivery) {
    char *text = delivery->problem;
    const size_t size = sizeof delivery->problem;
    if (sending->refused > 0) {
        jm_format_text(text, size, "%s refused %zu run%s, kept on this machine only: %s", sending->url,
                       sending->refused, sending->refused == 1 ? "" : "s", sending->refusal.reason);
    }
    if (delivery->waiting > 0 && sending->obstacle[0] != '\0') {
        const size_t used = strlen(text);
        jm_format_text(text + used, size - used,
                       "%s%zu run%s not sent to %s yet, and will go later, with the next tracked run or "
                       "joulemark runs --send: %s",
                       used > 0 ? ". " : "", delivery->waiting, delivery->waiting == 1 ? " is" : "s are",
                       sending->url, sending->obstacle);
    }
}

void jm_outbox_send(struct jm_store *store, const struct jm_login *login, enum jm_haste haste,
                    struct jm_delivery *delivery) {
    struct sending sending = {.store = store,
                              .url = login->url,
                              .client = {.login = login, .timeout_ms = PATIENCE[haste].request_ms},
                              .deadline_ns = jm_now_ns() + PATIENCE[haste].whole_ms * JM_MS};
    if (haste == JM_ON_REQUEST) {
        check(&sending, jm_sql_run(store, "UPDATE outbox SET refused = 0 WHERE url = ? AND refused = 1", "t",
                                   login->url));
    }
    sqlite3 *lock = NULL;
    for (bool goes_on = count_waiting(&sending) > 0 && take_turn(&sending, &lock); goes_on;) {
        goes_on = send_next(&sending);
    }
    sqlite3_close(lock);
    jm_client_close(&sending.client);
    *delivery = (struct jm_delivery){.sent = sending.sent, .waiting = count_waiting(&sending)};
    explain(&sending, delivery);
}

jm_status jm_outbox_count(struct jm_store *store, const char *url, const char *id, size_t *count) {
    sqlite3_stmt *row = NULL;
    const jm_status status = jm_sql_row(store, &row,
                                        "SELECT count(*) FROM outbox WHERE (?1 ISNULL OR url = ?1) AND "
                                        "(?2 ISNULL OR run IN (SELECT id FROM runs WHERE uid = ?2))",
                                        "tt", url, id);
    *count = status == JM_OK ? (size_t)sqlite3_column_int64(row, 0) : 0;
    sqlite3_finalize(row);
    return status;
}

jm_status jm_outbox_describe_others(struct jm_store *store, const char *url, char *sentence, size_t size) {
    sqlite3_stmt *row = NULL;
    *sentence = '\0';
    const jm_status status = jm_sql_row(
        store, &row, "SELECT url, count(*) FROM outbox WHERE url != ? GROUP BY url ORDER BY max(run) DESC",
        "t", url);
    if (status == JM_OK) {
        const char *other = (const char *)sqlite3_column_text(row, 0);
        const long long count = sqlite3_column_int64(row, 1);
        jm_format_text(
            sentence, size,
            "%lld run%s not reached the server at %s; log in there, or if that address was wrong or has "
            "changed, log in to the right one and run: joulemark runs --send --instead-of %s",
            count, count == 1 ? " has" : "s have", other, other);
    }
    sqlite3_finalize(row);
    return status == JM_NOT_FOUND ? JM_OK : status;
}

jm_status jm_outbox_readdress(struct jm_store *store, const char *from, const char *to) {
    const jm_status status = jm_sql_run(store, "UPDATE outbox SET url = ? WHERE url = ?", "tt", to, from);
    return status != JM_OK || sqlite3_changes(store->database) > 0
               ? status
               : jm_fail(JM_NOT_FOUND, "no run waits for %s; joulemark runs says what waits", from);
}
