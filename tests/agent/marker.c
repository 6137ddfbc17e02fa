/* Starts and ends phases on loopback as fast as the replies come, over 16 kept-alive connections. It prints
 * how many phases were acknowledged. */
#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CONNECTIONS = 16, NAMES = 4, PATIENCE_MS = 60000 };

struct client {
    char reply[16384];
    size_t length;
    bool has_open_phase;
};

static void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "http_marker: %s\n", what);
        exit(1);
    }
}

static void post(int descriptor, const char *verb, const char *body) {
    char request[256];
    const int length =
        snprintf(request, sizeof request,
                 "POST /phase/%s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
                 "Content-Length: %zu\r\n\r\n%s",
                 verb, strlen(body), body);
    require(write(descriptor, request, (size_t)length) == length, "cannot send");
}

static void start_phase(int descriptor, int number) {
    char body[32];
    snprintf(body, sizeof body, "{\"name\":\"work %d\"}", number % NAMES);
    post(descriptor, "start", body);
}

/* NULL until the reply is whole. */
static const char *read_body(int descriptor, struct client *client) {
    const ssize_t length =
        read(descriptor, client->reply + client->length, sizeof client->reply - client->length - 1);
    require(length > 0, "the connection ended");
    client->length += (size_t)length;
    client->reply[client->length] = '\0';
    const char *gap = strstr(client->reply, "\r\n\r\n");
    const char *size = strstr(client->reply, "Content-Length: ");
    if (gap == NULL || size == NULL || strlen(gap + 4) < strtoul(strchr(size, ' '), NULL, 10)) {
        return NULL;
    }
    require(strncmp(client->reply, "HTTP/1.1 200", 12) == 0, client->reply);
    client->length = 0;
    return gap + 4;
}

int main(int argc, char **argv) {
    static struct client clients[CONNECTIONS];
    struct pollfd watches[CONNECTIONS];
    require(argc == 3, "usage: http_marker PORT PHASES");
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)strtol(argv[1], NULL, 10)),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const long wanted = strtol(argv[2], NULL, 10);
    long begun = 0;
    long ended = 0;
    for (int i = 0; i < CONNECTIONS; i++, begun++) {
        watches[i] = (struct pollfd){.fd = socket(AF_INET, SOCK_STREAM, 0), .events = POLLIN};
        require(connect(watches[i].fd, (const struct sockaddr *)&address, sizeof address) == 0,
                "cannot connect");
        start_phase(watches[i].fd, i);
    }
    while (ended < begun) {
        require(poll(watches, CONNECTIONS, PATIENCE_MS) > 0, "no reply");
        for (int i = 0; i < CONNECTIONS; i++) {
            const char *reply = watches[i].revents != 0 ? read_body(watches[i].fd, &clients[i]) : NULL;
            if (reply == NULL) {
                continue;
            }
            clients[i].has_open_phase = !clients[i].has_open_phase;
            if (clients[i].has_open_phase) {
                char body[48];
                snprintf(body, sizeof body, "%.*s}", (int)strcspn(reply, ",}"), reply);
                post(watches[i].fd, "end", body);
                continue;
            }
            ended++;
            if (begun < wanted) {
                begun++;
                start_phase(watches[i].fd, i);
            }
        }
    }
    printf("%ld\n", ended);
    return 0;
}
