/* The agent's parts. The HTTP thread only marks phases and refuses; whatever needs the session's books, which
 * a fit may hold for a while, runs in a lane. */
#ifndef JM_AGENT_AGENT_H
#define JM_AGENT_AGENT_H

#include "agent/books.h"
#include "agent/coarse.h"
#include "agent/lane.h"
#include "jobs/jobs.h"

struct agent_open_phase {
    uint64_t serial; /* the number in its id */
    jm_phase phase;
    const json_t *name; /* the one in agent_marks.names */
    int64_t begun_ns;
};

/* The HTTP thread's own. */
struct agent_marks {
    JM_ARRAY(struct agent_open_phase) open; /* oldest first */
    json_t *names;                          /* those used since the last reset, each a string under itself */
    uint64_t serial, abandoned;
    int64_t abandon_after_ns;
    size_t resets;                            /* under way; starts wait for them */
    JM_ARRAY(struct evhttp_request *) parked; /* those starts */
};

struct agent {
    struct http_server *server;
    const char *token; /* NULL for none */
    struct agent_marks marks;
    struct agent_books books;
    struct agent_coarse coarse;
    struct jm_jobs *jobs;
    struct agent_tracking *tracking; /* NULL without --track */
    struct agent_lane results, summaries, readouts;
    struct event *calm; /* pending while the cards are read as often as phases need */
    int64_t interval_ns, lively_ns;
};

/* ---- On the HTTP thread ---- */

void agent_route(struct evhttp_request *request, void *agent);

void agent_start_phase(struct agent *agent, struct evhttp_request *request);
void agent_end_phase(struct agent *agent, struct evhttp_request *request);
void agent_reset_phases(struct agent *agent, struct evhttp_request *request);
void agent_after_reset(struct agent *agent);

/* Has the cards read as often as a library session's, until nothing has needed that for a while. */
void agent_liven(struct agent *agent);
/* A timer, whose context is the agent. */
void agent_consider_calm(evutil_socket_t unused, short what, void *context);

/* ---- In lanes ---- */

agent_server agent_serve_results, agent_serve_summaries, agent_serve_readouts;

/* False when memory is short. */
bool agent_write_metrics(struct agent *agent, const struct agent_errand *errand, jm_text *text);

/* ---- From any thread ---- */

/* NULL comes with a message. */
struct agent_tracking *agent_tracking_open(const char *project);

/* Takes the result over, and waits for nothing. */
void agent_track(struct agent_tracking *tracking, json_t *result);

/* The summary of the phases since the last reset, if there are any. It waits for final figures. */
void agent_track_phases(struct agent *agent);

/* Saves what waits. NULL is allowed. */
void agent_tracking_close(struct agent_tracking *tracking);

/* Adds a meter that prices the whole machine's CPU time. */
jm_status agent_add_estimate(struct jm_found *found);

#endif
