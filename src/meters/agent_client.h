/* Asks a running agent, with libc alone. */
#ifndef JM_METERS_AGENT_CLIENT_H
#define JM_METERS_AGENT_CLIENT_H

#include <stdbool.h>

#include "joulemark.h"

#define JM_AGENT_URL_VARIABLE "JOULEMARK_AGENT_URL"
#define JM_AGENT_TOKEN_VARIABLE "JOULEMARK_AGENT_TOKEN"
#define JM_AGENT_HOST "127.0.0.1"
#define JM_AGENT_PORT "9877"

enum { JM_LONGEST_AGENT_TOKEN = 255 };

struct jm_agent_address {
    char host[256], port[8];
    char token[JM_LONGEST_AGENT_TOKEN + 1]; /* or "" */
    bool is_default;
};

/* From url, or if that is NULL from the environment. JM_NOT_FOUND where it is "off". */
jm_status jm_agent_address(const char *url, struct jm_agent_address *address);

/* The body of a 200 reply, with a NUL, to release with free(). JM_NOT_FOUND where nothing listens. */
jm_status jm_agent_ask(const struct jm_agent_address *address, const char *path, int64_t timeout_ns,
                       size_t most_bytes, char **body);

/* The same, of the agent that the environment names. */
jm_status jm_agent_get(const char *path, int64_t timeout_ns, size_t most_bytes, char **body);

#endif
