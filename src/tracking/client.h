/* Requests to the tracking server. It verifies TLS, and follows no redirect. */
#ifndef JM_TRACKING_CLIENT_H
#define JM_TRACKING_CLIENT_H

#include <jansson.h>

#include "tracking/login.h"

/* Set the first two, and leave the rest zeroed. Requests share a connection until jm_client_close(). */
struct jm_client {
    const struct jm_login *login;
    long timeout_ms; /* of one request */
    void *easy, *headers;
};

enum jm_outcome {
    JM_ACCEPTED,
    JM_REFUSED,   /* asking again would not help */
    JM_TOO_SOON,  /* 429 */
    JM_WRONG_KEY, /* 401 or 403 */
    JM_FAILED     /* no answer, or one that settles nothing */
};

struct jm_answer {
    enum jm_outcome outcome;
    double wait_s;    /* what Retry-After asks for */
    char reason[640]; /* unless it was accepted: the cause and the cure */
    char owner[128];  /* of the key, where the server says */
};

void jm_client_check_key(struct jm_client *client, struct jm_answer *answer);
void jm_client_upload(struct jm_client *client, const json_t *run, struct jm_answer *answer);
void jm_client_close(struct jm_client *client);

#endif
