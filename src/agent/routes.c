/* Who may ask for what. */
#include "agent/agent.h"
#include "base/text.h"

static void send_on_errand(struct agent *agent, struct agent_lane *lane, enum agent_errand_kind kind,
                           struct evhttp_request *request) {
    struct agent_errand *errand = agent_errand_new(agent, kind, request);
    if (errand != NULL) {
        agent_lane_add(lane, errand);
    }
}

static void get_phases(struct agent *agent, struct evhttp_request *request) {
    send_on_errand(agent, &agent->summaries, AGENT_PHASES, request);
}

static void get_energy(struct agent *agent, struct evhttp_request *request) {
    agent_liven(agent);
    send_on_errand(agent, &agent->readouts, AGENT_ENERGY, request);
}

static void get_jobs(struct agent *agent, struct evhttp_request *request) {
    send_on_errand(agent, &agent->readouts, AGENT_JOBS, request);
}

static void get_metrics(struct agent *agent, struct evhttp_request *request) {
    send_on_errand(agent, &agent->readouts, AGENT_METRICS, request);
}

static void get_cpu(struct agent *agent, struct evhttp_request *request) {
    static const char key[] = "after_ns=";
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    uint64_t after_ns = 0;
    if (query != NULL && (!jm_starts_with(query, key) || !jm_parse_unsigned(query + strlen(key), &after_ns) ||
                          after_ns > JM_NEVER)) {
        http_refuse(request, HTTP_BADREQUEST, "/cpu takes only after_ns, an instant on the monotonic clock");
        return;
    }
    http_reply_json(request, HTTP_OK, agent_coarse_json(&agent->coarse, (int64_t)after_ns));
}

static const struct route {
    const char *path;
    bool is_post;
    void (*handle)(struct agent *agent, struct evhttp_request *request);
} ROUTES[] = {
    {"/phase/start", true, agent_start_phase},
    {"/phase/end", true, agent_end_phase},
    {"/phase/reset", true, agent_reset_phases},
    {"/phases", false, get_phases},
    {"/energy", false, get_energy},
    {"/jobs", false, get_jobs},
    {"/metrics", false, get_metrics},
    {"/cpu", false, get_cpu},
};

/* False once it has refused. */
static bool admit(const struct agent *agent, struct evhttp_request *request, bool is_read) {
    if (http_has_origin(request) && jm_starts_with(http_path(request), "/phase")) {
        http_refuse(request, HTTP_REFUSED,
                    "web pages may not use phases: send the request without an Origin header");
        return false;
    }
    if (http_has_foreign_host(agent->server, request)) {
        http_refuse(request, HTTP_REFUSED, "the Host header names another machine: use %s",
                    http_url(agent->server));
        return false;
    }
    if (agent->token != NULL && !(is_read && http_is_from_loopback(request)) &&
        !http_is_secret(http_bearer(request), agent->token)) {
        http_set_header(request, "WWW-Authenticate", "Bearer");
        http_refuse(request, HTTP_UNAUTHORIZED,
                    "the agent's token is missing or wrong: send the header Authorization: Bearer TOKEN");
        return false;
    }
    return true;
}

void agent_route(struct evhttp_request *request, void *agent) {
    const enum evhttp_cmd_type method = evhttp_request_get_command(request);
    const bool is_read = method == EVHTTP_REQ_GET || method == EVHTTP_REQ_HEAD;
    if (!admit(agent, request, is_read)) {
        return;
    }
    const char *path = http_path(request);
    for (const struct route *route = ROUTES; route < ROUTES + JM_COUNT_OF(ROUTES); route++) {
        if (strcmp(route->path, path) != 0) {
            continue;
        }
        if (route->is_post ? method == EVHTTP_REQ_POST : is_read) {
            route->handle(agent, request);
        } else {
            http_set_header(request, "Allow", route->is_post ? "POST" : "GET, HEAD");
            http_refuse(request, HTTP_BADMETHOD, "%s takes %s only", path, route->is_post ? "POST" : "GET");
        }
        return;
    }
    http_refuse(request, HTTP_NOTFOUND,
                "there is no such route: POST to /phase/start, /phase/end or /phase/reset, or GET /phases, "
                "/energy, /jobs or /metrics");
}
