#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "http/private.h"

static const char JSON_TYPE[] = "application/json";

const char *http_reason(int status) {
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {{200, "OK"},
                   {201, "Created"},
                   {204, "No Content"},
                   {304, "Not Modified"},
                   {400, "Bad Request"},
                   {401, "Unauthorized"},
                   {403, "Forbidden"},
                   {404, "Not Found"},
                   {405, "Method Not Allowed"},
                   {408, "Request Timeout"},
                   {409, "Conflict"},
                   {413, "Content Too Large"},
                   {415, "Unsupported Media Type"},
                   {429, "Too Many Requests"},
                   {500, "Internal Server Error"},
                   {503, "Service Unavailable"}};
    for (size_t i = 0; i < JM_COUNT_OF(reasons); i++) {
        if (reasons[i].status == status) {
            return reasons[i].reason;
        }
    }
    return status < HTTP_BADREQUEST ? "Done" : "Refused";
}

void http_set_header(struct evhttp_request *request, const char *name, const char *value) {
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

void http_reply_buffer(struct evhttp_request *request, int status, const char *content_type) {
    http_set_header(request, "Content-Type", content_type);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) {
        struct evbuffer *body = evhttp_request_get_output_buffer(request);
        evbuffer_drain(body, evbuffer_get_length(body));
    }
    http_send_reply(request, status);
}

static void reply_out_of_memory(struct evhttp_request *request) {
    static const char text[] = "{\"error\":\"out of memory\"}\n";
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    evbuffer_drain(body, evbuffer_get_length(body));
    evbuffer_add(body, text, strlen(text));
    http_reply_buffer(request, HTTP_INTERNAL, JSON_TYPE);
}

void http_reply(struct evhttp_request *request, int status, const char *content_type, const void *bytes,
                size_t length) {
    if (evbuffer_add(evhttp_request_get_output_buffer(request), bytes, length) == 0) {
        http_reply_buffer(request, status, content_type);
    } else {
        reply_out_of_memory(request);
    }
}

static int add_bytes(const char *bytes, size_t length, void *body) {
    return evbuffer_add(body, bytes, length);
}

void http_reply_json(struct evhttp_request *request, int status, json_t *value) {
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(16);
    if (value != NULL && json_dump_callback(value, add_bytes, body, flags) == 0 &&
        evbuffer_add(body, "\n", 1) == 0) {
        http_reply_buffer(request, status, JSON_TYPE);
    } else {
        reply_out_of_memory(request);
    }
    json_decref(value);
}

void http_refuse(struct evhttp_request *request, int status, const char *format, ...) {
    char sentence[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    http_reply_json(request, status, json_pack("{s:s}", "error", jm_make_printable(sentence)));
}

static void explain(int status, const struct http_limits *limits, char *text, size_t size) {
    switch (status) {
    case HTTP_ENTITYTOOLARGE:
        snprintf(text, size, "the body is over the limit of %zu bytes, or its chunks are malformed",
                 limits->body_bytes);
        break;
    case HTTP_REQUEST_TIMEOUT:
        snprintf(text, size, "the request was not complete after %d s: send all of it at once",
                 limits->request_s);
        break;
    case HTTP_SERVUNAVAIL:
        snprintf(text, size, "the limit of %zu connections is reached: close idle ones, and connect again",
                 limits->connections);
        break;
    default:
        snprintf(text, size,
                 "the request is not valid HTTP/1.1, or its headers are over the limit of %zu bytes",
                 limits->header_bytes);
    }
}

void http_send_refusal(int descriptor, int status, const struct http_limits *limits) {
    char sentence[160];
    char reply[384];
    explain(status, limits, sentence, sizeof sentence);
    const int length = snprintf(reply, sizeof reply,
                                "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                                "Connection: close\r\n\r\n{\"error\":\"%s\"}\n",
                                status, http_reason(status), JSON_TYPE,
                                strlen(sentence) + strlen("{\"error\":\"\"}\n"), sentence);
    (void)send(descriptor, reply, (size_t)length, 0);
    shutdown(descriptor, SHUT_WR);
}
