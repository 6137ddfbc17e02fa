/* Saves results under a project, and sends them to the server that the user logged in to. This is all that
 * the measuring code knows of tracking: a build without it links absent.c, whose jm_tracker_open() refuses.
 *
 * Any thread may call these, but they wait for the disk and the network. A tracker holds no file open.
 */
#ifndef JM_TRACKING_TRACKER_H
#define JM_TRACKING_TRACKER_H

#include <jansson.h>
#include <stdbool.h>

#include "joulemark.h"

struct jm_tracker;

/* What became of one run. */
struct jm_receipt {
    char id[33];
    bool is_stored; /* in this machine's store */
    bool is_sent;   /* the server has acknowledged it */
};

/* What became of the outbox. */
struct jm_delivery {
    size_t sent, waiting;
    char problem[1280]; /* a sentence for the user, or "" */
};

/* Checks the name and the login, and that the store can be written, so call it before the work starts. */
jm_status jm_tracker_open(const char *project, struct jm_tracker **tracker);
void jm_tracker_close(struct jm_tracker *tracker);

/* Stores a copy of the result, with an id, the project and what else a run has, and puts it in the outbox. A
 * run that the store cannot take goes straight to the server, if there is one; the store's failure is
 * returned either way. */
jm_status jm_tracker_save(const struct jm_tracker *tracker, const json_t *result, struct jm_receipt *receipt);

/* Sends the outbox, for 15 s at most. Without a server it does nothing. receipt may be NULL. */
void jm_tracker_send(const struct jm_tracker *tracker, struct jm_receipt *receipt,
                     struct jm_delivery *delivery);

/* Where to see the run: on the server if it was sent, else under `joulemark serve`. With whole_project, the
 * project's history there. */
void jm_tracker_link(const struct jm_tracker *tracker, const struct jm_receipt *receipt, bool whole_project,
                     char *link, size_t size);

/* The line for the user, with that link, after `count` runs of which receipt is the last. */
void jm_tracker_announce(const struct jm_tracker *tracker, const struct jm_receipt *receipt, size_t count,
                         char *sentence, size_t size);

/* The files that tracking may make, by index from 0; false after the last. */
bool jm_tracker_file(size_t index, char *path, size_t size);

#endif
