/* The listening socket. */
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "http/private.h"

enum { BACKLOG = 1024, LOOPBACK_NET = 127 };

bool http_parse_port(const char *text, uint16_t *port) {
    uint64_t value = *port;
    if (text != NULL && (!jm_parse_unsigned(text, &value) || value > UINT16_MAX)) {
        return cli_refuse("--port: '%s' is no port: give 1 to 65535, or 0 for any free one", text);
    }
    *port = (uint16_t)value;
    return true;
}

bool http_is_loopback_address(const struct sockaddr *address) {
    if (address->sa_family == AF_INET) {
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == LOOPBACK_NET;
    }
    if (address->sa_family != AF_INET6) {
        return false;
    }
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(six) || (IN6_IS_ADDR_V4MAPPED(six) && six->s6_addr[12] == LOOPBACK_NET);
}

static int listen_at(const struct addrinfo *place) {
    const int descriptor = socket(place->ai_family, SOCK_STREAM, 0);
    const int yes = 1;
    if (descriptor < 0) {
        return -1;
    }
    /* Accepted sockets inherit it. Without it, the end of a long reply waits for an acknowledgement. */
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    if (evutil_make_socket_nonblocking(descriptor) != 0 || evutil_make_socket_closeonexec(descriptor) != 0 ||
        evutil_make_listen_socket_reuseable(descriptor) != 0 ||
        bind(descriptor, place->ai_addr, place->ai_addrlen) != 0 || listen(descriptor, BACKLOG) != 0) {
        const int cause = errno;
        close(descriptor);
        errno = cause;
        return -1;
    }
    return descriptor;
}

static void note_address(struct http_server *server, int descriptor) {
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    char host[64] = "?";
    char port[8] = "?";
    getsockname(descriptor, (struct sockaddr *)&address, &length);
    getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(server->url, sizeof server->url,
             address.ss_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host, port);
    server->is_on_loopback = http_is_loopback_address((struct sockaddr *)&address);
}

static const char *cure(int cause) {
    switch (cause) {
    case EADDRINUSE:
        return "stop what listens there, or choose another --port";
    case EACCES:
        return "choose a --port above 1023";
    default:
        return "give --host an address of this machine, such as 127.0.0.1, or 0.0.0.0 for all";
    }
}

int http_listen(struct http_server *server) {
    const struct http_setup *setup = &server->setup;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *places = NULL;
    char port[8];
    snprintf(port, sizeof port, "%u", (unsigned)setup->port);
    const int failure = getaddrinfo(setup->host, port, &hints, &places);
    if (failure != 0) {
        cli_say("cannot find the address of '%s': %s; %s", setup->host, gai_strerror(failure), cure(0));
        return -1;
    }
    /* Of a name's addresses, IPv4 comes first: clients that are given no name try 127.0.0.1. */
    const struct addrinfo *chosen = places;
    for (const struct addrinfo *place = places; place != NULL; place = place->ai_next) {
        if (place->ai_family == AF_INET) {
            chosen = place;
            break;
        }
    }
    const int descriptor = chosen != NULL ? listen_at(chosen) : -1;
    if (descriptor < 0) {
        cli_say("%s cannot listen on %s port %s: %s; %s", setup->what, setup->host, port, strerror(errno),
                cure(errno));
    } else {
        note_address(server, descriptor);
    }
    freeaddrinfo(places);
    return descriptor;
}
