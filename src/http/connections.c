/* Bounds on connections. evhttp 2.1 has no count of them, no deadline for a whole request and no say in its
 * own refusals, so each is watched from outside, through its two buffers. */
#include <errno.h>
#include <event2/bufferevent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/units.h"
#include "http/private.h"
#include "platform/clock.h"

/* PARTING: refused, and read to its end, since closing on unread bytes would destroy the refusal. */
enum stage { IDLE, RECEIVING, HANDLING, SENDING, PARTING };

struct http_connection {
    struct http_server *server;
    struct bufferevent *stream; /* NULL when parting */
    struct evhttp_connection *evhttp;
    struct evbuffer_cb_entry *input_watch, *output_watch;
    struct event *event; /* runs soon after evhttp has had its turn; when parting, on input */
    int descriptor;
    size_t place; /* in server->connections */
    enum stage stage;
    int64_t since_ns;
    int refusal; /* the status to send */
    bool was_served;
};

enum { PARTING_S = 2, READ_BYTES = 16384, BIG_REPLY_BYTES = 16384 };

static void enter(struct http_connection *connection, enum stage stage) {
    connection->stage = stage;
    connection->since_ns = jm_now_ns();
}

static void leave_evhttp(struct http_connection *connection) {
    evbuffer_remove_cb_entry(bufferevent_get_input(connection->stream), connection->input_watch);
    evbuffer_remove_cb_entry(bufferevent_get_output(connection->stream), connection->output_watch);
    if (connection->evhttp != NULL) {
        evhttp_connection_set_closecb(connection->evhttp, NULL, NULL);
        evhttp_connection_free(connection->evhttp);
    }
    if (connection->descriptor >= 0) {
        connection->server->by_descriptor.at[connection->descriptor] = NULL;
    }
    bufferevent_decref(connection->stream);
    connection->stream = NULL;
}

static void drop(struct http_connection *connection) {
    struct http_server *server = connection->server;
    event_free(connection->event);
    if (connection->stream != NULL) {
        leave_evhttp(connection);
    } else if (connection->descriptor >= 0) {
        close(connection->descriptor);
    }
    struct http_connection *last = server->connections.at[--server->connections.count];
    server->connections.at[connection->place] = last;
    last->place = connection->place;
    free(connection);
}

static void on_close(struct evhttp_connection *closing, void *context) {
    (void)closing;
    ((struct http_connection *)context)->evhttp = NULL;
    drop(context);
}

/* False at the end of the input. */
static bool discard_input(int descriptor) {
    char bytes[READ_BYTES];
    const ssize_t length = recv(descriptor, bytes, sizeof bytes, 0);
    return length > 0 || (length < 0 && (errno == EAGAIN || errno == EINTR));
}

static void on_parting_input(evutil_socket_t descriptor, short what, void *connection) {
    (void)what;
    if (!discard_input(descriptor)) {
        drop(connection);
    }
}

static void refuse_and_part(struct http_connection *connection, int status) {
    http_send_refusal(connection->descriptor, status, &connection->server->setup.limits);
    const int copy = fcntl(connection->descriptor, F_DUPFD_CLOEXEC, 0);
    leave_evhttp(connection);
    connection->descriptor = copy;
    enter(connection, PARTING);
    event_del(connection->event);
    if (copy < 0 ||
        event_assign(connection->event, connection->server->base, copy, EV_READ | EV_PERSIST,
                     on_parting_input, connection) != 0 ||
        event_add(connection->event, NULL) != 0) {
        drop(connection);
    }
}

/* evhttp has given the stream its socket and its connection only after asking for it. */
static void adopt_newcomer(struct http_server *server) {
    struct http_connection *connection = server->newcomer;
    if (connection == NULL) {
        return;
    }
    server->newcomer = NULL;
    void *owner = NULL;
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, &owner);
    connection->evhttp = owner;
    const int descriptor = bufferevent_getfd(connection->stream);
    if (owner == NULL || descriptor < 0 ||
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
        !jm_array_reserve(&server->by_descriptor, (size_t)descriptor + 1)) {
        drop(connection);
        return;
    }
    while (server->by_descriptor.count <= (size_t)descriptor) {
        server->by_descriptor.at[server->by_descriptor.count++] = NULL;
    }
    server->by_descriptor.at[descriptor] = connection;
    connection->descriptor = descriptor;
    evhttp_connection_set_closecb(connection->evhttp, on_close, connection);
}

static void after_evhttp(evutil_socket_t unused, short what, void *context) {
    (void)unused;
    (void)what;
    struct http_connection *connection = context;
    struct http_server *server = connection->server;
    if (connection == server->newcomer) {
        adopt_newcomer(server);
    } else if (connection->refusal != 0 && connection->stage != HANDLING) {
        refuse_and_part(connection, connection->refusal);
    }
}

static void refuse_soon(struct http_connection *connection, int status) {
    if (connection->refusal == 0) {
        connection->refusal = status;
    }
    event_active(connection->event, 0, 0);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context) {
    struct http_connection *connection = context;
    const struct http_limits *limits = &connection->server->setup.limits;
    if (change->n_added > 0 && connection->stage == IDLE) {
        enter(connection, RECEIVING);
    }
    /* evhttp sets no bound on the line that gives a chunk's size. */
    if (evbuffer_get_length(input) > limits->body_bytes + limits->header_bytes + 2 * (size_t)READ_BYTES) {
        refuse_soon(connection, HTTP_ENTITYTOOLARGE);
    }
}

/* A status line that no handler asked for is one of evhttp's refusals, in HTML. Ours takes its place. */
static void on_output(struct evbuffer *output, const struct evbuffer_cb_info *change, void *context) {
    struct http_connection *connection = context;
    char line[32] = "";
    if (connection->stage == HANDLING || change->n_added == 0 || connection->refusal != 0) {
        return;
    }
    const unsigned char *bytes = evbuffer_pullup(output, -1);
    if (bytes != NULL) {
        memcpy(line, bytes + change->orig_size,
               change->n_added < sizeof line ? change->n_added : sizeof line - 1);
    }
    const char *space = strchr(line, ' ');
    const long status = space != NULL ? strtol(space, NULL, 10) : 0;
    if (status >= HTTP_BADREQUEST) {
        refuse_soon(connection, (int)status);
    }
}

/* The one that has waited longest, among those that have had a reply or those that have not, whichever are
 * more. So a flood of either kind pushes out its own. */
static struct http_connection *least_missed(const struct http_server *server) {
    struct http_connection *oldest[2] = {NULL, NULL};
    size_t counts[2] = {0, 0};
    for (size_t i = 0; i < server->connections.count; i++) {
        struct http_connection *each = server->connections.at[i];
        if (each->stage == PARTING) {
            return each;
        }
        if (each->stage != HANDLING) {
            struct http_connection **best = &oldest[each->was_served];
            counts[each->was_served]++;
            *best = *best == NULL || each->since_ns < (*best)->since_ns ? each : *best;
        }
    }
    return oldest[counts[true] > counts[false]];
}

static bool make_room(struct http_server *server) {
    if (server->connections.count < server->setup.limits.connections) {
        return true;
    }
    struct http_connection *leaving = least_missed(server);
    if (leaving == NULL) {
        return false;
    }
    if (leaving->stage == IDLE || leaving->stage == RECEIVING) {
        discard_input(leaving->descriptor);
        http_send_refusal(leaving->descriptor, HTTP_SERVUNAVAIL, &server->setup.limits);
    }
    drop(leaving);
    return true;
}

static struct bufferevent *on_accept(struct event_base *base, void *context) {
    struct http_server *server = context;
    adopt_newcomer(server);
    const bool has_room = make_room(server);
    struct bufferevent *stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    struct http_connection *connection = stream != NULL ? calloc(1, sizeof *connection) : NULL;
    if (connection == NULL) {
        return stream;
    }
    *connection =
        (struct http_connection){server, stream, .descriptor = -1, .place = server->connections.count};
    connection->event = event_new(base, -1, 0, after_evhttp, connection);
    connection->input_watch = evbuffer_add_cb(bufferevent_get_input(stream), on_input, connection);
    connection->output_watch = evbuffer_add_cb(bufferevent_get_output(stream), on_output, connection);
    if (connection->event == NULL || connection->input_watch == NULL || connection->output_watch == NULL ||
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
        !jm_array_push(&server->connections, connection)) {
        if (connection->event != NULL) {
            event_free(connection->event);
        }
        bufferevent_free(stream);
        free(connection);
        return NULL;
    }
    bufferevent_incref(stream);
    enter(connection, IDLE);
    connection->refusal = has_room ? 0 : HTTP_SERVUNAVAIL;
    server->newcomer = connection;
    event_active(connection->event, 0, 0);
    if (!event_pending(server->sweep, EV_TIMEOUT, NULL)) {
        event_add(server->sweep, &(struct timeval){.tv_sec = 1});
    }
    return stream;
}

static void sweep(evutil_socket_t unused, short what, void *context) {
    (void)unused;
    (void)what;
    struct http_server *server = context;
    const struct http_limits *limits = &server->setup.limits;
    const int allowed_s[] = {[IDLE] = limits->idle_s,
                             [RECEIVING] = limits->request_s,
                             [SENDING] = limits->request_s,
                             [PARTING] = PARTING_S};
    adopt_newcomer(server);
    const int64_t now_ns = jm_now_ns();
    for (size_t i = server->connections.count; i-- > 0;) {
        struct http_connection *each = server->connections.at[i];
        if (each->stage == HANDLING || now_ns - each->since_ns < allowed_s[each->stage] * JM_S) {
            continue;
        }
        if (each->stage == RECEIVING) {
            refuse_and_part(each, HTTP_REQUEST_TIMEOUT);
        } else {
            drop(each);
        }
    }
    if (server->connections.count == 0) {
        event_del(server->sweep);
    }
}

/* Before a reply is begun, so that one alone may be larger than the limit. */
static void drop_slow_readers(struct http_server *server) {
    while (server->may_hold_big_replies) {
        struct http_connection *slowest = NULL;
        size_t unsent = 0;
        for (size_t i = 0; i < server->connections.count; i++) {
            struct http_connection *each = server->connections.at[i];
            const size_t bytes =
                /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): drop() takes it out of the array */
                each->stage == SENDING ? evbuffer_get_length(bufferevent_get_output(each->stream)) : 0;
            if (bytes >= BIG_REPLY_BYTES) {
                unsent += bytes;
                slowest = slowest == NULL || each->since_ns < slowest->since_ns ? each : slowest;
            }
        }
        server->may_hold_big_replies = slowest != NULL;
        if (slowest == NULL || unsent <= server->setup.limits.unsent_bytes) {
            return;
        }
        drop(slowest);
    }
}

static void on_sent(struct evhttp_request *request, void *context) {
    (void)request;
    struct http_connection *connection = context;
    enter(connection, evbuffer_get_length(bufferevent_get_input(connection->stream)) > 0 ? RECEIVING : IDLE);
}

/* The one server of this process: a request leads to evhttp's objects, but not to ours. */
static struct http_server *the_server;

static struct http_connection *connection_of(struct evhttp_request *request) {
    struct evhttp_connection *evhttp = evhttp_request_get_connection(request);
    const int descriptor = evhttp != NULL ? bufferevent_getfd(evhttp_connection_get_bufferevent(evhttp)) : -1;
    const bool is_known = descriptor >= 0 && (size_t)descriptor < the_server->by_descriptor.count;
    return is_known ? the_server->by_descriptor.at[descriptor] : NULL;
}

void http_send_reply(struct evhttp_request *request, int status) {
    struct http_connection *connection = connection_of(request);
    const bool is_big = evbuffer_get_length(evhttp_request_get_output_buffer(request)) >= BIG_REPLY_BYTES;
    if (is_big) {
        drop_slow_readers(the_server);
    }
    if (connection != NULL) {
        evhttp_request_set_on_complete_cb(request, on_sent, connection);
    }
    evhttp_send_reply(request, status, http_reason(status), NULL);
    if (connection != NULL) {
        enter(connection, SENDING);
        the_server->may_hold_big_replies |= is_big;
    }
}

static void on_request(struct evhttp_request *request, void *context) {
    struct http_server *server = context;
    struct http_connection *connection = connection_of(request);
    if (connection != NULL) {
        connection->stage = HANDLING;
        connection->was_served = true;
    }
    if (connection == NULL || connection->refusal != 0) {
        http_set_header(request, "Connection", "close");
        http_refuse(request, HTTP_SERVUNAVAIL, "%s has no room for this connection: try again",
                    server->setup.what);
        return;
    }
    server->setup.handle(request, server->setup.context);
}

bool http_watch_connections(struct http_server *server) {
    const struct http_limits *limits = &server->setup.limits;
    the_server = server;
    evhttp_set_max_body_size(server->http, (ev_ssize_t)limits->body_bytes);
    evhttp_set_max_headers_size(server->http, (ev_ssize_t)limits->header_bytes);
    evhttp_set_allowed_methods(server->http, UINT16_MAX);
    evhttp_set_bevcb(server->http, on_accept, server);
    evhttp_set_gencb(server->http, on_request, server);
    server->sweep = event_new(server->base, -1, EV_PERSIST, sweep, server);
    return server->sweep != NULL;
}

void http_drop_connections(struct http_server *server) {
    adopt_newcomer(server);
    while (server->connections.count > 0) {
        drop(*jm_array_last(&server->connections));
    }
    jm_array_free(&server->connections);
    jm_array_free(&server->by_descriptor);
}
