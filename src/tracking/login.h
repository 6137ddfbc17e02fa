/* Which server gets the runs, and with which key. */
#ifndef JM_TRACKING_LOGIN_H
#define JM_TRACKING_LOGIN_H

#include <stdbool.h>

#include "joulemark.h"

struct jm_login {
    char url[512]; /* with no slash at its end; "" where there is no server */
    char key[512]; /* or "" */
};

/* Each checks the text, and the complaint never repeats what may be a secret. */
jm_status jm_login_set_url(struct jm_login *login, const char *url);
jm_status jm_login_set_key(struct jm_login *login, const char *key);

bool jm_login_is_encrypted(const struct jm_login *login);
bool jm_login_is_loopback(const struct jm_login *login);

jm_status jm_login_path(char *path, size_t size);

/* JOULEMARK_URL and JOULEMARK_API_KEY, else the stored login. A stored key goes only with its own URL. */
jm_status jm_login_find(struct jm_login *login);

/* Replaces the stored login, in a file that no other user can read at any moment. */
jm_status jm_login_store(const struct jm_login *login);

#endif
