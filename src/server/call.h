/* One request that needs the store. A worker thread answers it from these fields alone. */
#ifndef JM_SERVER_CALL_H
#define JM_SERVER_CALL_H

#include <event2/keyvalq_struct.h>

#include "cli/console.h"
#include "http/http.h"
#include "server/keys.h"
#include "tracking/run.h"
#include "tracking/store.h"

struct call {
    struct http_task task;
    struct evhttp_request *request; /* for the server's thread only */
    struct call *next;
    size_t body_bytes;

    /* It fills in the reply, or fails: JM_INVALID is a 400, JM_NOT_FOUND a 404, and the rest a 503. */
    jm_status (*answer)(struct call *call);
    char owner[KEY_LONGEST_OWNER + 1];
    char run_id[JM_RUN_ID_SIZE];
    struct evkeyvalq query;
    json_t *body;
    struct jm_store *store; /* NULL until something has been tracked */

    int status;
    json_t *json;
    struct cli_draft file; /* in place of json */
    const char *file_type;
    char file_name[JM_LONGEST_RUN_NAME + 16];
};

/* NULL when memory is short. */
struct call *call_new(struct evhttp_request *request, const char *owner, jm_status (*answer)(struct call *));
void call_free(struct call *call);

/* Runs `answer`, on any thread. */
void call_work(struct call *call);

/* Sends what came of it and frees the call, on the server's thread. */
void call_reply(struct http_task *task);

/* A value of the query, or NULL. */
const char *call_value(const struct call *call, const char *key);

/* Takes the value over. */
jm_status call_give_json(struct call *call, json_t *value);

/* Opens call->file.stream, for a download that is named stem + ending. */
jm_status call_begin_file(struct call *call, const char *type, const char *stem, const char *ending);

#endif
