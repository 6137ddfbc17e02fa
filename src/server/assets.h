/* The files of web/, which the build puts into the program. */
#ifndef JM_SERVER_ASSETS_H
#define JM_SERVER_ASSETS_H

#include "http/http.h"

struct asset {
    const char *name;           /* NULL ends the list */
    const unsigned char *bytes; /* text, with a NUL after it */
};

extern const struct asset server_assets[];

/* For every reply: nothing is kept, framed, or loaded from elsewhere. */
void assets_set_policy(struct evhttp_request *request);

/* Both reply. The complaint must be plain words of ours. */
void assets_send(struct evhttp_request *request, const char *name);
void assets_send_sign_in(struct evhttp_request *request, int status, const char *complaint);

#endif
