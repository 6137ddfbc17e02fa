/* The tracking server. All but the lanes' threads belongs to the thread of http_run(). */
#ifndef JM_SERVER_SERVER_H
#define JM_SERVER_SERVER_H

#include "server/lane.h"
#include "server/pace.h"
#include "server/sessions.h"

enum lane_kind { LANE_READS, LANE_UPLOADS, LANE_EXPORTS, LANE_COUNT };

struct server {
    struct http_server *http;
    bool requires_key;
    struct sessions sessions;
    struct pace pace;
    struct lane lanes[LANE_COUNT];
};

/* An http_handler, whose context is the server. */
void server_handle(struct evhttp_request *request, void *context);

#endif
