/* A thread that serves errands for the HTTP thread, all that wait at once. */
#ifndef JM_AGENT_LANE_H
#define JM_AGENT_LANE_H

#include "http/http.h"
#include "platform/thread.h"
#include "session/json.h"

struct agent;

enum agent_errand_kind {
    AGENT_END,
    AGENT_ABANDON,
    AGENT_RESET,
    AGENT_PHASES,
    AGENT_ENERGY,
    AGENT_JOBS,
    AGENT_METRICS
};

struct agent_errand {
    struct http_task task;
    struct agent *agent;
    enum agent_errand_kind kind;
    struct evhttp_request *request; /* NULL if nobody waits */
    jm_phase phase;
    uint64_t serial;
    uint64_t open, abandoned; /* phases, when it was asked for */
    struct agent_errand *next;

    int status;
    const char *content_type;
    jm_text reply;
};

/* It must finish every errand in the list. */
typedef void agent_server(struct agent *agent, struct agent_errand *errands);

struct agent_lane {
    struct agent *agent;
    agent_server *serve;
    struct jm_monitor monitor;
    struct agent_errand *first, *last;
    struct event *bell; /* wakes it once the HTTP thread has been through all that is ready */
    bool is_running, is_stopping;
};

bool agent_lane_start(struct agent_lane *lane, struct agent *agent, agent_server *serve);

/* Waits for the errands that it has. */
void agent_lane_stop(struct agent_lane *lane);

/* NULL when memory is short, and the request is then refused. */
struct agent_errand *agent_errand_new(struct agent *agent, enum agent_errand_kind kind,
                                      struct evhttp_request *request);
void agent_lane_add(struct agent_lane *lane, struct agent_errand *errand);

/* Those that have come since the lane's server was called. */
struct agent_errand *agent_lane_take(struct agent_lane *lane);

/* Takes those of one kind out of a list, as a list. */
struct agent_errand *agent_errands_of(struct agent_errand **errands, enum agent_errand_kind kind);

/* Sends the first one's reply to every errand in the list, and releases them. Without is_whole, memory was
 * too short for the reply. */
void agent_finish(struct agent_errand *errands, bool is_whole);

/* The same for errands that each have a reply and a status of their own. */
void agent_finish_each(struct agent_errand *errands);

#endif
