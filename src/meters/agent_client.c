/* One HTTP/1.0 request a connection, so that a reply is never chunked and ends when the connection does. */
#include "meters/agent_client.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"

typedef JM_ARRAY(char) reply_bytes;

enum { READ_BYTES = 4096 };

static bool split_url(const char *url, struct jm_agent_address *address) {
    static const char scheme[] = "http://";
    char text[sizeof address->host];
    if (!jm_copy_text(text, sizeof text, url + (jm_starts_with(url, scheme) ? strlen(scheme) : 0))) {
        return false;
    }
    char *slash = strchr(text, '/');
    if (slash != NULL && slash[1] != '\0') {
        return false;
    }
    text[strcspn(text, "/")] = '\0';
    char *host = text + (text[0] == '[');
    char *rest = host + strcspn(host, text[0] == '[' ? "]" : ":");
    if (*rest == ']') {
        *rest++ = '\0';
    }
    uint64_t port = 0;
    if (*rest != '\0' &&
        (*rest != ':' || !jm_parse_unsigned(rest + 1, &port) || port == 0 || port > UINT16_MAX ||
         !jm_copy_text(address->port, sizeof address->port, rest + 1))) {
        return false;
    }
    *rest = '\0';
    return *host != '\0' && strpbrk(host, " \t\r\n@") == NULL &&
           jm_copy_text(address->host, sizeof address->host, host);
}

jm_status jm_agent_address(const char *url, struct jm_agent_address *address) {
    url = url != NULL ? url : getenv(JM_AGENT_URL_VARIABLE);
    *address =
        (struct jm_agent_address){JM_AGENT_HOST, JM_AGENT_PORT, .is_default = url == NULL || *url == '\0'};
    if (!address->is_default && strcmp(url, "off") == 0) {
        return jm_fail(JM_NOT_FOUND, JM_AGENT_URL_VARIABLE " is off, so no agent is asked");
    }
    if (!address->is_default && !split_url(url, address)) {
        return jm_refuse_value(url, "is not an agent's address: expected http://HOST:PORT, or off");
    }
    const char *token = getenv(JM_AGENT_TOKEN_VARIABLE);
    if (token != NULL &&
        (strpbrk(token, "\r\n") != NULL || !jm_copy_text(address->token, sizeof address->token, token))) {
        return jm_fail(JM_INVALID, JM_AGENT_TOKEN_VARIABLE " must be one line of at most %d bytes",
                       JM_LONGEST_AGENT_TOKEN);
    }
    return JM_OK;
}

/* These functions set errno when they are false. */
static bool await(int descriptor, short event, int64_t limit_ns) {
    for (int64_t left_ns = limit_ns - jm_now_ns(); left_ns > 0; left_ns = limit_ns - jm_now_ns()) {
        struct pollfd watch = {.fd = descriptor, .events = event};
        const int ready = poll(&watch, 1, (int)(left_ns / JM_MS) + 1);
        if (ready > 0 || (ready < 0 && errno != EINTR)) {
            return ready > 0;
        }
    }
    errno = ETIMEDOUT;
    return false;
}

static bool finish_connecting(int descriptor, int64_t limit_ns) {
    int cause = 0;
    socklen_t size = sizeof cause;
    if (errno != EINPROGRESS || !await(descriptor, POLLOUT, limit_ns) ||
        getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &cause, &size) != 0) {
        return false;
    }
    errno = cause;
    return cause == 0;
}

/* No child inherits it, and it never takes the place of a closed standard stream. */
static int open_socket(int family) {
#ifdef SOCK_CLOEXEC
    const int first = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
#else
    const int first = socket(family, SOCK_STREAM, 0);
#endif
    const int descriptor = first >= 0 ? fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (first >= 0) {
        close(first);
    }
    if (descriptor >= 0) {
        fcntl(descriptor, F_SETFL, O_NONBLOCK);
    }
    return descriptor;
}

static int connect_to_any(const struct addrinfo *places, int64_t limit_ns) {
    for (const struct addrinfo *place = places; place != NULL; place = place->ai_next) {
        const int descriptor = open_socket(place->ai_family);
        if (descriptor < 0) {
            continue;
        }
        if (connect(descriptor, place->ai_addr, place->ai_addrlen) == 0 ||
            finish_connecting(descriptor, limit_ns)) {
            return descriptor;
        }
        const int cause = errno;
        close(descriptor);
        errno = cause;
    }
    return -1;
}

static bool send_request(int descriptor, const struct jm_agent_address *address, const char *path) {
    const bool is_six = strchr(address->host, ':') != NULL;
    const bool has_token = address->token[0] != '\0';
    char request[1024];
    jm_format_text(request, sizeof request, "GET %s HTTP/1.0\r\nHost: %s%s%s:%s\r\n%s%s%s\r\n", path,
                   is_six ? "[" : "", address->host, is_six ? "]" : "", address->port,
                   has_token ? "Authorization: Bearer " : "", address->token, has_token ? "\r\n" : "");
    /* A new socket's buffer takes this much whole. */
    return send(descriptor, request, strlen(request), MSG_NOSIGNAL) == (ssize_t)strlen(request);
}

static bool receive(int descriptor, int64_t limit_ns, size_t most_bytes, reply_bytes *reply) {
    while (reply->count <= most_bytes) {
        if (!jm_array_reserve(reply, reply->count + READ_BYTES + 1) || !await(descriptor, POLLIN, limit_ns)) {
            return false;
        }
        const ssize_t length =
            recv(descriptor, reply->at + reply->count, reply->capacity - reply->count - 1, 0);
        if (length < 0 && errno != EAGAIN && errno != EINTR) {
            return false;
        }
        reply->count += length > 0 ? (size_t)length : 0;
        reply->at[reply->count] = '\0';
        if (length == 0) {
            return true;
        }
    }
    errno = EMSGSIZE;
    return false;
}

/* Leaves only the body in the reply. */
static jm_status take_body(const struct jm_agent_address *address, char *reply) {
    const char *gap = strstr(reply, "\r\n\r\n");
    if (gap == NULL || !jm_starts_with(reply, "HTTP/1.")) {
        return jm_fail(JM_IO, "what listens at %s:%s is no agent", address->host, address->port);
    }
    const bool is_ok = jm_starts_with(reply + strcspn(reply, " "), " 200 ");
    memmove(reply, gap + 4, strlen(gap + 4) + 1);
    if (is_ok) {
        return JM_OK;
    }
    json_t *body = json_loads(reply, 0, NULL);
    const char *said = json_string_value(json_object_get(body, "error"));
    char sentence[256];
    jm_copy_text(sentence, sizeof sentence, said != NULL ? said : "it may be another program");
    json_decref(body);
    return jm_fail(JM_IO, "the agent at %s:%s refused: %s", address->host, address->port,
                   jm_make_printable(sentence));
}

jm_status jm_agent_ask(const struct jm_agent_address *address, const char *path, int64_t timeout_ns,
                       size_t most_bytes, char **body) {
    const int64_t limit_ns = jm_now_ns() + timeout_ns;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *places = NULL;
    *body = NULL;
    const int failure = getaddrinfo(address->host, address->port, &hints, &places);
    if (failure != 0) {
        return jm_fail(JM_IO, "cannot find the agent's host %s: %s", address->host, gai_strerror(failure));
    }
    const int descriptor = connect_to_any(places, limit_ns);
    reply_bytes reply = {0};
    const bool answered = descriptor >= 0 && send_request(descriptor, address, path) &&
                          receive(descriptor, limit_ns, most_bytes, &reply);
    const int cause = errno;
    freeaddrinfo(places);
    if (descriptor >= 0) {
        close(descriptor);
    }
    const jm_status status =
        answered ? take_body(address, reply.at)
                 : jm_fail(cause == ECONNREFUSED ? JM_NOT_FOUND : JM_IO, "no agent answers at %s:%s: %s",
                           address->host, address->port, strerror(cause));
    if (status != JM_OK) {
        jm_array_free(&reply);
    }
    *body = reply.at;
    return status;
}

jm_status jm_agent_get(const char *path, int64_t timeout_ns, size_t most_bytes, char **body) {
    struct jm_agent_address address;
    *body = NULL;
    const jm_status status = jm_agent_address(NULL, &address);
    return status == JM_OK ? jm_agent_ask(&address, path, timeout_ns, most_bytes, body) : status;
}
