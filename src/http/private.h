/* What the files behind http.h share. */
#ifndef JM_HTTP_PRIVATE_H
#define JM_HTTP_PRIVATE_H

#include <sys/socket.h>

#include "base/array.h"
#include "http/http.h"
#include "platform/thread.h"

struct http_connection;

struct http_server {
    struct http_setup setup;
    struct event_base *base;
    struct evhttp *http;
    struct event *signals[2];
    char url[96];
    bool is_on_loopback;

    JM_ARRAY(struct http_connection *) connections;
    JM_ARRAY(struct http_connection *) by_descriptor;
    struct http_connection *newcomer; /* accepted, and not yet known by its descriptor */
    struct event *sweep;
    bool may_hold_big_replies;

    struct jm_monitor mailbox;
    struct http_task *first_task, *last_task;
    int bell[2];
    struct event *ringing;
};

/* A listening socket; it fills in url and is_on_loopback. -1 comes with a message. */
int http_listen(struct http_server *server);
bool http_is_loopback_address(const struct sockaddr *address);

/* Puts the limits and the handler in place. False when memory is short. */
bool http_watch_connections(struct http_server *server);
void http_drop_connections(struct http_server *server);

/* Sends the request's output buffer. */
void http_send_reply(struct evhttp_request *request, int status);

/* Straight to the socket, for what never became a request. */
void http_send_refusal(int descriptor, int status, const struct http_limits *limits);

const char *http_reason(int status);

#endif
