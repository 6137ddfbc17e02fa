#include "server/sessions.h"

#include <sodium.h>

#include "base/text.h"
#include "base/units.h"
#include "http/http.h"
#include "platform/clock.h"

/* One more ends that key's oldest, and nobody else's. */
enum { MOST_FOR_A_KEY = 32 };

void sessions_end(struct sessions *sessions, struct session *session) {
    const struct session *end = sessions->all.at + --sessions->all.count;
    memmove(session, session + 1, (size_t)(end - session) * sizeof *session);
}

struct session *sessions_begin(struct sessions *sessions, const char *key_id) {
    const int64_t now_ns = jm_now_ns();
    for (size_t i = sessions->all.count, held = 0; i-- > 0;) {
        struct session *each = &sessions->all.at[i];
        if (each->ends_at_ns <= now_ns || (strcmp(each->key_id, key_id) == 0 && ++held >= MOST_FOR_A_KEY)) {
            sessions_end(sessions, each);
        }
    }
    unsigned char random[SESSION_TOKEN_LENGTH / 2];
    struct session session = {.ends_at_ns = now_ns + SESSION_LIFE_S * JM_S};
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(session.token, sizeof session.token, random, sizeof random);
    jm_copy_text(session.key_id, sizeof session.key_id, key_id);
    return jm_array_push(&sessions->all, session) ? jm_array_last(&sessions->all) : NULL;
}

struct session *sessions_find(const struct sessions *sessions, const char *token) {
    for (size_t i = 0; i < sessions->all.count; i++) {
        struct session *each = &sessions->all.at[i];
        if (http_is_secret(token, each->token) && each->ends_at_ns > jm_now_ns()) {
            return each;
        }
    }
    return NULL;
}
