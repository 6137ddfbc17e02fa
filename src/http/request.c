/* What a request says, and whom it is from. */
#include <arpa/inet.h>

#include "base/text.h"
#include "http/private.h"

const char *http_path(struct evhttp_request *request) {
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const char *path = uri != NULL ? evhttp_uri_get_path(uri) : NULL;
    return path != NULL ? path : "";
}

const char *http_header(struct evhttp_request *request, const char *name) {
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

bool http_has_origin(struct evhttp_request *request) {
    return http_header(request, "Origin") != NULL;
}

bool http_has_foreign_origin(struct evhttp_request *request) {
    const char *origin = http_header(request, "Origin");
    if (origin == NULL) {
        return false;
    }
    const char *host = http_header(request, "Host");
    const char *scheme_end = strstr(origin, "://");
    return host == NULL || scheme_end == NULL || !jm_equal_ignoring_case(scheme_end + 3, host);
}

static bool names_loopback(const char *host) {
    const bool is_six = host[0] == '[';
    char name[256];
    if (!jm_copy_text(name, sizeof name, host + is_six)) {
        return false;
    }
    name[strcspn(name, is_six ? "]" : ":")] = '\0';
    struct sockaddr_in four = {.sin_family = AF_INET};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    if (is_six) {
        return inet_pton(AF_INET6, name, &six.sin6_addr) == 1 &&
               http_is_loopback_address((struct sockaddr *)&six);
    }
    if (inet_pton(AF_INET, name, &four.sin_addr) == 1) {
        return http_is_loopback_address((struct sockaddr *)&four);
    }
    return jm_equal_ignoring_case(name, "localhost") || jm_equal_ignoring_case(name, "localhost.");
}

bool http_has_foreign_host(const struct http_server *server, struct evhttp_request *request) {
    const char *host = server->is_on_loopback ? http_header(request, "Host") : NULL;
    if (host == NULL || names_loopback(host)) {
        return false;
    }
    /* A machine's own name may stand for a loopback address, and the user chose it. */
    const size_t length = strlen(server->setup.host);
    return !jm_starts_with_ignoring_case(host, server->setup.host) ||
           (host[length] != '\0' && host[length] != ':');
}

bool http_is_from_loopback(struct evhttp_request *request) {
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    const struct sockaddr *peer = connection != NULL ? evhttp_connection_get_addr(connection) : NULL;
    return peer != NULL && http_is_loopback_address(peer);
}

const char *http_bearer(struct evhttp_request *request) {
    static const char scheme[] = "Bearer ";
    const char *value = http_header(request, "Authorization");
    if (value == NULL || !jm_starts_with_ignoring_case(value, scheme)) {
        return NULL;
    }
    value += strlen(scheme);
    return value + strspn(value, " ");
}

bool http_is_secret(const char *given, const char *secret) {
    if (given == NULL) {
        return false;
    }
    const size_t given_length = strlen(given);
    const size_t secret_length = strlen(secret);
    volatile size_t difference = given_length ^ secret_length;
    for (size_t i = 0; i < given_length; i++) {
        difference |= (unsigned char)(given[i] ^ secret[i % secret_length]);
    }
    return difference == 0;
}

static bool is_json_type(const char *type) {
    static const char json[] = "application/json";
    return type != NULL && jm_starts_with_ignoring_case(type, json) &&
           strchr("; \t", type[strlen(json)]) != NULL;
}

json_t *http_json_body(struct evhttp_request *request) {
    if (!is_json_type(http_header(request, "Content-Type"))) {
        http_refuse(request, HTTP_UNSUPPORTED_TYPE,
                    "the body must be JSON: send the header Content-Type: application/json");
        return NULL;
    }
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    const char *bytes = (const char *)evbuffer_pullup(input, -1);
    json_error_t error;
    json_t *body = json_loadb(bytes != NULL ? bytes : "", bytes != NULL ? evbuffer_get_length(input) : 0,
                              JSON_DECODE_ANY, &error);
    if (body == NULL) {
        http_refuse(request, HTTP_BADREQUEST, "the body is not valid JSON: %s, at byte %d", error.text,
                    error.position);
    } else if (!json_is_object(body)) {
        json_decref(body);
        body = NULL;
        http_refuse(request, HTTP_BADREQUEST, "the body must be a JSON object, in braces");
    }
    return body;
}
