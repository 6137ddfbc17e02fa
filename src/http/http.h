/* An HTTP server on libevent's evhttp, with bounds on everything that a client can make it hold. It has one
 * thread: only http_post() may be called from another. */
#ifndef JM_HTTP_HTTP_H
#define JM_HTTP_HTTP_H

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Statuses that event2/http.h has no name for. */
enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_REFUSED = 403,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_UNSUPPORTED_TYPE = 415,
    HTTP_TOO_MANY = 429
};

/* At most one in a process. */
struct http_server;

struct http_limits {
    size_t body_bytes, header_bytes;
    size_t connections;  /* one more pushes out a connection that has waited longest, with a 503 */
    size_t unsent_bytes; /* of all replies together; beyond it the slowest readers are dropped */
    int request_s;       /* for a whole request to come in, however it drips, and for a reply to leave */
    int idle_s;          /* between requests */
};

/* It must reply once, now or later, through this header. Until then the request stays valid and its
 * connection is kept. */
typedef void http_handler(struct evhttp_request *request, void *context);

struct http_setup {
    const char *what; /* "the agent", for messages */
    const char *host; /* a name or an address */
    uint16_t port;    /* 0 takes a free one */
    struct http_limits limits;
    http_handler *handle;
    void *context;
};

/* ---- The server ---- */

/* Leaves port alone if text is NULL. False, with a message, for a bad one. */
bool http_parse_port(const char *text, uint16_t *port);

/* Listens. NULL comes with a message. From here on, SIGTERM and SIGINT end http_run(). */
struct http_server *http_open(const struct http_setup *setup);

/* Says "WHAT listens on http://ADDRESS:PORT" on stderr, and serves until a signal or http_stop(). */
void http_run(struct http_server *server);
void http_stop(struct http_server *server);

/* Runs the tasks still posted, and drops every connection. No other thread may still post. */
void http_close(struct http_server *server);

struct event_base *http_base(const struct http_server *server);
const char *http_url(const struct http_server *server);
bool http_is_on_loopback(const struct http_server *server);

/* Work for the server's thread. Make it the first member of what it needs. */
struct http_task {
    void (*run)(struct http_task *task);
    struct http_task *next;
};

/* From any thread. Tasks run in order; each must live until it has run. */
void http_post(struct http_server *server, struct http_task *task);

/* ---- Requests ---- */

/* Without the query, and not decoded. Never NULL. */
const char *http_path(struct evhttp_request *request);
const char *http_header(struct evhttp_request *request, const char *name);

bool http_has_origin(struct evhttp_request *request);

/* An Origin that is not this server as the Host header names it. */
bool http_has_foreign_origin(struct evhttp_request *request);

/* On loopback, a Host that is not localhost or a loopback address: a page that has rebound its own name. */
bool http_has_foreign_host(const struct http_server *server, struct evhttp_request *request);

bool http_is_from_loopback(struct evhttp_request *request);

/* What follows "Authorization: Bearer ", or NULL. */
const char *http_bearer(struct evhttp_request *request);

/* Takes a time that says nothing of secret, which is not empty. given may be NULL. */
bool http_is_secret(const char *given, const char *secret);

/* The body as a JSON object, which the caller releases. NULL once it has replied with 415 or 400. */
json_t *http_json_body(struct evhttp_request *request);

/* ---- Replies ---- */

/* Add headers of your own before any of these. */
void http_set_header(struct evhttp_request *request, const char *name, const char *value);

/* Sends what has been put into evhttp_request_get_output_buffer(). */
void http_reply_buffer(struct evhttp_request *request, int status, const char *content_type);
void http_reply(struct evhttp_request *request, int status, const char *content_type, const void *bytes,
                size_t length);

/* Takes the value over. NULL, as Jansson gives when memory is short, becomes a 500. */
void http_reply_json(struct evhttp_request *request, int status, json_t *value);

/* {"error": sentence} */
void http_refuse(struct evhttp_request *request, int status, const char *format, ...) JM_PRINTF(3, 4);

#endif
