/* Runs wait in the store until their server acknowledges them. An acknowledgement can get lost, so a run may
 * be sent again; the server knows it by its id, and keeps it once. */
#ifndef JM_TRACKING_OUTBOX_H
#define JM_TRACKING_OUTBOX_H

#include "tracking/login.h"
#include "tracking/store.h"
#include "tracking/tracker.h"

/* The sender's lock is the store's path with this after it. */
#define JM_OUTBOX_LOCK_SUFFIX "-sending"

enum { JM_OUTBOX_SENTENCE_SIZE = 1280 };

enum jm_haste {
    JM_IN_PASSING, /* a program is waiting to end */
    JM_ON_REQUEST  /* it takes its time, and tries refused runs again */
};

/* Sends what waits for that login's URL. */
void jm_outbox_send(struct jm_store *store, const struct jm_login *login, enum jm_haste haste,
                    struct jm_delivery *delivery);

/* How many runs are yet to be acknowledged, refused ones included. A NULL url or id stands for any. */
jm_status jm_outbox_count(struct jm_store *store, const char *url, const char *id, size_t *count);

/* A sentence on the runs that wait for other addresses than url, or "" if none do. */
jm_status jm_outbox_describe_others(struct jm_store *store, const char *url, char *sentence, size_t size);

/* The runs that wait for one address now wait for the other. JM_NOT_FOUND if there are none. */
jm_status jm_outbox_readdress(struct jm_store *store, const char *from, const char *to);

#endif
