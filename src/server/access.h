/* Who is asking, and signing in and out. */
#ifndef JM_SERVER_ACCESS_H
#define JM_SERVER_ACCESS_H

#include "server/server.h"

enum proof {
    PROOF_NONE,
    PROOF_WRONG_KEY,
    PROOF_UNREADABLE, /* the keys are; jm_last_error() says why */
    PROOF_LOOPBACK,   /* no key, but someone on this machine, who may read its own runs */
    PROOF_COOKIE,
    PROOF_KEY
};

/* From PROOF_LOOPBACK up, it fills in the holder. */
enum proof access_identify(const struct server *server, struct evhttp_request *request,
                           struct key_holder *holder);

/* Another site's page made the browser send this, and it is more than a followed link. */
bool access_is_cross_site(struct evhttp_request *request, bool is_page);

/* Each of these replies. A browser that has signed in goes on to `target`. */
void access_sign_in(struct server *server, struct evhttp_request *request, const char *target);
void access_sign_out(struct server *server, struct evhttp_request *request);
void access_refuse(struct evhttp_request *request, enum proof proof, bool is_page);

#endif
