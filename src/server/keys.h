/* The keys that a server accepts, in keys.db beside the store. Only their hashes are kept. Each call opens
 * the file anew, so a running server sees a new or revoked key at once. Failures set jm_last_error(). */
#ifndef JM_SERVER_KEYS_H
#define JM_SERVER_KEYS_H

#include <jansson.h>
#include <stdbool.h>

/* A key is "jm_", its id, and the secret, both in hex. */
enum { KEY_ID_LENGTH = 8, KEY_LENGTH = 3 + KEY_ID_LENGTH + 56, KEY_LONGEST_OWNER = 128 };

/* The owner of the runs that were tracked on this machine. */
#define KEY_LOCAL_OWNER ""

struct key_holder {
    char id[KEY_ID_LENGTH + 1];
    char owner[KEY_LONGEST_OWNER + 1];
};

enum key_outcome { KEY_FOUND, KEY_UNKNOWN, KEY_FAILED };

bool keys_add(const char *owner, char key[KEY_LENGTH + 1]);

/* [{"id", "owner", "created_at", "revoked_at"}], oldest first; NULL on failure. */
json_t *keys_list(void);

/* Takes an id or a whole key. Revoking twice is no error. */
enum key_outcome keys_revoke(const char *id);

/* To these two, a revoked key is unknown. */
enum key_outcome keys_check(const char *key, struct key_holder *holder);
enum key_outcome keys_find(const char *id, struct key_holder *holder);

#endif
