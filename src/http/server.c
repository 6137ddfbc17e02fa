/* The server's life, and tasks from other threads. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/console.h"
#include "http/private.h"

/* For meters, the store and /proc, however many clients there are. */
enum { SPARE_DESCRIPTORS = 128 };

static void run_tasks(evutil_socket_t bell, short what, void *context) {
    (void)what;
    struct http_server *server = context;
    char rings[64];
    (void)recv(bell, rings, sizeof rings, 0);
    jm_lock(&server->mailbox);
    struct http_task *task = server->first_task;
    server->first_task = server->last_task = NULL;
    jm_unlock(&server->mailbox);
    while (task != NULL) {
        struct http_task *next = task->next;
        task->run(task);
        task = next;
    }
}

void http_post(struct http_server *server, struct http_task *task) {
    task->next = NULL;
    jm_lock(&server->mailbox);
    if (server->first_task == NULL) {
        server->first_task = task;
        (void)send(server->bell[1], "", 1, 0);
    } else {
        server->last_task->next = task;
    }
    server->last_task = task;
    jm_unlock(&server->mailbox);
}

static bool open_mailbox(struct http_server *server) {
    if (evutil_socketpair(AF_UNIX, SOCK_STREAM, 0, server->bell) != 0) {
        return false;
    }
    for (size_t i = 0; i < JM_COUNT_OF(server->bell); i++) {
        evutil_make_socket_nonblocking(server->bell[i]);
        evutil_make_socket_closeonexec(server->bell[i]);
    }
    server->ringing = event_new(server->base, server->bell[0], EV_READ | EV_PERSIST, run_tasks, server);
    return server->ringing != NULL && event_add(server->ringing, NULL) == 0;
}

static void stop_on_signal(evutil_socket_t number, short what, void *server) {
    (void)number;
    (void)what;
    http_stop(server);
}

static bool take_signals(struct http_server *server) {
    const int numbers[] = {SIGTERM, SIGINT};
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < JM_COUNT_OF(numbers); i++) {
        server->signals[i] = evsignal_new(server->base, numbers[i], stop_on_signal, server);
        if (server->signals[i] == NULL || event_add(server->signals[i], NULL) != 0) {
            return false;
        }
    }
    return true;
}

/* With fewer descriptors than connections, accept() would fail for as long as idle clients liked. */
static void fit_connections_to_descriptors(struct http_limits *limits) {
    struct rlimit files;
    const rlim_t wanted = limits->connections + SPARE_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= wanted) {
        return;
    }
    files.rlim_cur = files.rlim_max < wanted ? files.rlim_max : wanted;
    if (setrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < wanted) {
        const rlim_t spare = files.rlim_cur / 2 < SPARE_DESCRIPTORS ? files.rlim_cur / 2 : SPARE_DESCRIPTORS;
        limits->connections = files.rlim_cur - spare;
        cli_say("the limit on open files leaves room for only %zu connections; raise it with ulimit -n",
                limits->connections);
    }
}

static void keep_quiet(int severity, const char *message) {
    if (severity == EVENT_LOG_ERR) {
        cli_say("libevent: %s", message);
    }
}

struct http_server *http_open(const struct http_setup *setup) {
    struct http_server *server = calloc(1, sizeof *server);
    if (server == NULL) {
        cli_say("out of memory");
        return NULL;
    }
    server->setup = *setup;
    server->bell[0] = server->bell[1] = -1;
    jm_monitor_init(&server->mailbox);
    /* Its warnings are about clients, who could fill a log with them. */
    event_set_log_callback(keep_quiet);
    fit_connections_to_descriptors(&server->setup.limits);
    const int descriptor = http_listen(server);
    if (descriptor < 0) {
        http_close(server);
        return NULL;
    }
    server->base = event_base_new();
    server->http = server->base != NULL ? evhttp_new(server->base) : NULL;
    struct evhttp_bound_socket *bound =
        server->http != NULL ? evhttp_accept_socket_with_handle(server->http, descriptor) : NULL;
    if (bound == NULL) {
        close(descriptor);
    }
    if (bound == NULL || !open_mailbox(server) || !take_signals(server) || !http_watch_connections(server)) {
        cli_say("%s cannot start: out of memory or of open files", setup->what);
        http_close(server);
        return NULL;
    }
    return server;
}

void http_run(struct http_server *server) {
    cli_say("%s listens on %s", server->setup.what, server->url);
    event_base_dispatch(server->base);
}

void http_stop(struct http_server *server) {
    event_base_loopbreak(server->base);
}

static void free_event(struct event *event) {
    if (event != NULL) {
        event_free(event);
    }
}

void http_close(struct http_server *server) {
    if (server == NULL) {
        return;
    }
    run_tasks(server->bell[0], 0, server);
    http_drop_connections(server);
    if (server->http != NULL) {
        evhttp_free(server->http);
    }
    free_event(server->sweep);
    free_event(server->ringing);
    for (size_t i = 0; i < 2; i++) {
        free_event(server->signals[i]);
        if (server->bell[i] >= 0) {
            close(server->bell[i]);
        }
    }
    if (server->base != NULL) {
        event_base_free(server->base);
    }
    jm_monitor_destroy(&server->mailbox);
    free(server);
}

struct event_base *http_base(const struct http_server *server) {
    return server->base;
}

const char *http_url(const struct http_server *server) {
    return server->url;
}

bool http_is_on_loopback(const struct http_server *server) {
    return server->is_on_loopback;
}
