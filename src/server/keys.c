#include "server/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/files.h"
#include "platform/paths.h"
#include "session/json.h"

#define PREFIX "jm_"
#define PREFIX_LENGTH (sizeof PREFIX - 1)
#define BUSY_MS 5000

struct key_file {
    char path[PATH_MAX];
    sqlite3 *db;
    sqlite3_stmt *statement;
};

static enum key_outcome fail(struct key_file *file, const char *reason) {
    jm_set_error("cannot use the keys in %s: %s", file->path, reason);
    return KEY_FAILED;
}

static enum key_outcome create(struct key_file *file) {
    const int descriptor =
        jm_make_parent_folders(file->path) ? open(file->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (descriptor < 0) {
        return fail(file, strerror(errno));
    }
    close(descriptor);
    return KEY_FOUND;
}

/* -1 on failure. */
static int version_of(sqlite3 *db) {
    sqlite3_stmt *query = NULL;
    const bool is_read = sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &query, NULL) == SQLITE_OK &&
                         sqlite3_step(query) == SQLITE_ROW;
    const int version = is_read ? sqlite3_column_int(query, 0) : -1;
    sqlite3_finalize(query);
    return version;
}

/* Prepares the statement, with `id` as its first value. KEY_UNKNOWN where no key was ever made. */
static enum key_outcome begin(struct key_file *file, bool creates, const char *sql, const char *id) {
    static const char schema[] = "BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS keys (id TEXT PRIMARY KEY, "
                                 "owner TEXT NOT NULL, hash BLOB NOT NULL, created_at INTEGER NOT NULL, "
                                 "revoked_at INTEGER); PRAGMA user_version = 1; COMMIT";
    *file = (struct key_file){.path = ""};
    if (!jm_home_path(JM_HOME_DATA, "keys.db", file->path, sizeof file->path)) {
        jm_set_error("there is no home folder for the keys: set JOULEMARK_HOME");
        return KEY_FAILED;
    }
    if (creates && create(file) == KEY_FAILED) {
        return KEY_FAILED;
    }
    if (access(file->path, F_OK) != 0 && errno == ENOENT) {
        return KEY_UNKNOWN;
    }
    const bool is_open = sqlite3_open_v2(file->path, &file->db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
                         sqlite3_busy_timeout(file->db, BUSY_MS) == SQLITE_OK &&
                         sqlite3_exec(file->db, "PRAGMA synchronous = EXTRA", NULL, NULL, NULL) == SQLITE_OK;
    const int version = is_open ? version_of(file->db) : -1;
    if (version > 1) {
        return fail(file, "a newer joulemark wrote them; upgrade this one");
    }
    if (version == 0 && !creates) {
        return KEY_UNKNOWN;
    }
    const bool is_ready = version >= 0 &&
                          (version == 1 || sqlite3_exec(file->db, schema, NULL, NULL, NULL) == SQLITE_OK) &&
                          sqlite3_prepare_v2(file->db, sql, -1, &file->statement, NULL) == SQLITE_OK &&
                          (id == NULL || sqlite3_bind_text(file->statement, 1, id, -1, NULL) == SQLITE_OK);
    return is_ready ? KEY_FOUND : fail(file, sqlite3_errmsg(file->db));
}

/* KEY_FOUND for a row, KEY_UNKNOWN after the last. */
static enum key_outcome step(struct key_file *file) {
    const int code = sqlite3_step(file->statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE) {
        return fail(file, sqlite3_errmsg(file->db));
    }
    return code == SQLITE_ROW ? KEY_FOUND : KEY_UNKNOWN;
}

static void end(struct key_file *file) {
    sqlite3_finalize(file->statement);
    sqlite3_close(file->db);
}

static const char *text_at(const struct key_file *file, int column) {
    const char *text = (const char *)sqlite3_column_text(file->statement, column);
    return text != NULL ? text : "";
}

/* The secret is 224 random bits, so a fast hash is as safe as a slow one, and no flood can make it costly. */
static void hash_of(const char *key, unsigned char hash[crypto_generichash_BYTES]) {
    crypto_generichash(hash, crypto_generichash_BYTES, (const unsigned char *)key, strlen(key), NULL, 0);
}

static bool id_of(const char *key, char id[KEY_ID_LENGTH + 1]) {
    if (strlen(key) != KEY_LENGTH || !jm_starts_with(key, PREFIX)) {
        return false;
    }
    jm_copy_text(id, KEY_ID_LENGTH + 1, key + PREFIX_LENGTH);
    return true;
}

bool keys_add(const char *owner, char key[KEY_LENGTH + 1]) {
    unsigned char random[(KEY_LENGTH - PREFIX_LENGTH) / 2], hash[crypto_generichash_BYTES];
    char id[KEY_ID_LENGTH + 1] = "";
    randombytes_buf(random, sizeof random);
    memcpy(key, PREFIX, sizeof PREFIX);
    sodium_bin2hex(key + PREFIX_LENGTH, KEY_LENGTH + 1 - PREFIX_LENGTH, random, sizeof random);
    id_of(key, id);
    hash_of(key, hash);
    struct key_file file;
    bool is_added = begin(&file, true, "INSERT INTO keys VALUES (?1, ?2, ?3, strftime('%s', 'now'), NULL)",
                          id) == KEY_FOUND;
    if (is_added) {
        sqlite3_bind_text(file.statement, 2, owner, -1, NULL);
        sqlite3_bind_blob(file.statement, 3, hash, sizeof hash, NULL);
        is_added = step(&file) != KEY_FAILED;
    }
    end(&file);
    return is_added;
}

json_t *keys_list(void) {
    struct key_file file;
    json_t *keys = json_array();
    enum key_outcome outcome =
        begin(&file, false, "SELECT id, owner, created_at, revoked_at FROM keys ORDER BY rowid", NULL);
    while (outcome == KEY_FOUND && (outcome = step(&file)) == KEY_FOUND) {
        const char *owner = text_at(&file, 1);
        const json_int_t revoked_at = sqlite3_column_int64(file.statement, 3);
        json_t *key = json_pack("{so so sI so}", "id", jm_json_text(text_at(&file, 0)), "owner",
                                jm_json_text_or_null(owner[0] != '\0' ? owner : NULL), "created_at",
                                (json_int_t)sqlite3_column_int64(file.statement, 2), "revoked_at",
                                revoked_at != 0 ? json_integer(revoked_at) : json_null());
        outcome = json_array_append_new(keys, key) == 0 ? KEY_FOUND : fail(&file, "out of memory");
    }
    end(&file);
    if (outcome == KEY_FAILED) {
        json_decref(keys);
        return NULL;
    }
    return keys;
}

enum key_outcome keys_revoke(const char *id) {
    char id_in_key[KEY_ID_LENGTH + 1];
    struct key_file file;
    enum key_outcome outcome = begin(
        &file, false, "UPDATE keys SET revoked_at = ifnull(revoked_at, strftime('%s', 'now')) WHERE id = ?1",
        id_of(id, id_in_key) ? id_in_key : id);
    if (outcome == KEY_FOUND && (outcome = step(&file)) != KEY_FAILED) {
        outcome = sqlite3_changes(file.db) > 0 ? KEY_FOUND : KEY_UNKNOWN;
    }
    end(&file);
    return outcome;
}

/* Any secret will do where hash is NULL. */
static enum key_outcome look_up(const char *id, const unsigned char *hash, struct key_holder *holder) {
    struct key_file file;
    enum key_outcome outcome =
        begin(&file, false, "SELECT id, owner, hash FROM keys WHERE id = ?1 AND revoked_at IS NULL", id);
    outcome = outcome == KEY_FOUND ? step(&file) : outcome;
    if (outcome == KEY_FOUND && hash != NULL &&
        (sqlite3_column_bytes(file.statement, 2) != crypto_generichash_BYTES ||
         sodium_memcmp(sqlite3_column_blob(file.statement, 2), hash, crypto_generichash_BYTES) != 0)) {
        outcome = KEY_UNKNOWN;
    }
    if (outcome == KEY_FOUND) {
        jm_copy_text(holder->id, sizeof holder->id, text_at(&file, 0));
        jm_copy_text(holder->owner, sizeof holder->owner, text_at(&file, 1));
    }
    end(&file);
    return outcome;
}

enum key_outcome keys_check(const char *key, struct key_holder *holder) {
    char id[KEY_ID_LENGTH + 1];
    unsigned char hash[crypto_generichash_BYTES];
    hash_of(key, hash);
    return id_of(key, id) ? look_up(id, hash, holder) : KEY_UNKNOWN;
}

enum key_outcome keys_find(const char *id, struct key_holder *holder) {
    return look_up(id, NULL, holder);
}
