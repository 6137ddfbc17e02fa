#include "agent/agent.h"
#include "platform/clock.h"

static struct agent_errand *take_locked(struct agent_lane *lane) {
    struct agent_errand *errands = lane->first;
    lane->first = lane->last = NULL;
    return errands;
}

struct agent_errand *agent_lane_take(struct agent_lane *lane) {
    jm_lock(&lane->monitor);
    struct agent_errand *errands = take_locked(lane);
    jm_unlock(&lane->monitor);
    return errands;
}

static void *run_lane(void *argument) {
    struct agent_lane *lane = argument;
    jm_lock(&lane->monitor);
    while (lane->first != NULL || !lane->is_stopping) {
        struct agent_errand *errands = take_locked(lane);
        if (errands == NULL) {
            jm_wait_until(&lane->monitor, jm_now_ns() + 3600 * JM_S);
            continue;
        }
        jm_unlock(&lane->monitor);
        lane->serve(lane->agent, errands);
        jm_lock(&lane->monitor);
    }
    lane->is_running = false;
    jm_wake_all(&lane->monitor);
    jm_unlock(&lane->monitor);
    return NULL;
}

static void ring(evutil_socket_t unused, short what, void *lane) {
    (void)unused;
    (void)what;
    jm_wake_all(&((struct agent_lane *)lane)->monitor);
}

bool agent_lane_start(struct agent_lane *lane, struct agent *agent, agent_server *serve) {
    *lane = (struct agent_lane){.agent = agent, .serve = serve, .is_running = true};
    jm_monitor_init(&lane->monitor);
    lane->bell = event_new(http_base(agent->server), -1, 0, ring, lane);
    if (lane->bell == NULL || !jm_thread_start(run_lane, lane)) {
        lane->is_running = false;
        return false;
    }
    return true;
}

void agent_lane_stop(struct agent_lane *lane) {
    if (lane->serve == NULL) {
        return;
    }
    jm_lock(&lane->monitor);
    lane->is_stopping = true;
    jm_wake_all(&lane->monitor);
    while (lane->is_running) {
        jm_wait_until(&lane->monitor, jm_now_ns() + JM_S);
    }
    jm_unlock(&lane->monitor);
    if (lane->bell != NULL) {
        event_free(lane->bell);
    }
}

static void refuse_for_memory(struct evhttp_request *request) {
    if (request != NULL) {
        http_reply_json(request, HTTP_INTERNAL, NULL);
    }
}

static void reply_to_all(struct http_task *task) {
    struct agent_errand *first = (struct agent_errand *)task;
    const struct agent_errand lead = *first;
    for (struct agent_errand *errand = first, *next = NULL; errand != NULL; errand = next) {
        next = errand->next;
        if (errand->request != NULL && lead.status != HTTP_INTERNAL) {
            http_reply(errand->request, lead.status, lead.content_type, lead.reply.at, lead.reply.count);
        } else {
            refuse_for_memory(errand->request);
        }
        if (errand->kind == AGENT_RESET) {
            agent_after_reset(errand->agent);
        }
        free(errand);
    }
    free(lead.reply.at);
}

struct agent_errand *agent_errand_new(struct agent *agent, enum agent_errand_kind kind,
                                      struct evhttp_request *request) {
    struct agent_errand *errand = malloc(sizeof *errand);
    if (errand == NULL) {
        refuse_for_memory(request);
        return NULL;
    }
    *errand = (struct agent_errand){.task.run = reply_to_all,
                                    .agent = agent,
                                    .kind = kind,
                                    .request = request,
                                    .open = agent->marks.open.count,
                                    .abandoned = agent->marks.abandoned,
                                    .status = HTTP_OK,
                                    .content_type = "application/json"};
    return errand;
}

void agent_lane_add(struct agent_lane *lane, struct agent_errand *errand) {
    jm_lock(&lane->monitor);
    const bool was_empty = lane->first == NULL;
    *(was_empty ? &lane->first : &lane->last->next) = errand;
    lane->last = errand;
    jm_unlock(&lane->monitor);
    if (was_empty) {
        event_active(lane->bell, 0, 0);
    }
}

struct agent_errand *agent_errands_of(struct agent_errand **errands, enum agent_errand_kind kind) {
    struct agent_errand *taken = NULL;
    while (*errands != NULL) {
        struct agent_errand *errand = *errands;
        if (errand->kind == kind) {
            *errands = errand->next;
            errand->next = taken;
            taken = errand;
        } else {
            errands = &errand->next;
        }
    }
    return taken;
}

static void reply_to_each(struct http_task *task) {
    for (struct agent_errand *errand = (struct agent_errand *)task, *next = NULL; errand != NULL;
         errand = next) {
        next = errand->next;
        errand->next = NULL;
        reply_to_all(&errand->task);
    }
}

void agent_finish_each(struct agent_errand *errands) {
    errands->task.run = reply_to_each;
    http_post(errands->agent->server, &errands->task);
}

void agent_finish(struct agent_errand *errands, bool is_whole) {
    if (!is_whole) {
        errands->status = HTTP_INTERNAL;
    }
    http_post(errands->agent->server, &errands->task);
}
