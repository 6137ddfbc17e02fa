/* Signed-in browsers. Their cookie is a random token and not the key, since other ports of a host get its
 * cookies too. They live in memory, so a restart signs everyone out. */
#ifndef JM_SERVER_SESSIONS_H
#define JM_SERVER_SESSIONS_H

#include <stdint.h>

#include "base/array.h"
#include "server/keys.h"

enum { SESSION_TOKEN_LENGTH = 64, SESSION_LIFE_S = 14 * 24 * 3600 };

struct session {
    char token[SESSION_TOKEN_LENGTH + 1];
    char key_id[KEY_ID_LENGTH + 1];
    int64_t ends_at_ns;
};

struct sessions {
    JM_ARRAY(struct session) all; /* oldest first */
};

/* The results last until the next change. NULL when memory is short, or for a token that is no session's. */
struct session *sessions_begin(struct sessions *sessions, const char *key_id);
struct session *sessions_find(const struct sessions *sessions, const char *token);

void sessions_end(struct sessions *sessions, struct session *session);

#endif
