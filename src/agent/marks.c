/* Starts and ends phases, on the HTTP thread, so that a mark is dated as its request comes in. */
#include <inttypes.h>

#include "agent/agent.h"
#include "base/text.h"
#include "platform/clock.h"

static const int64_t LIVELY_INTERVAL_NS = 100 * JM_MS;
static const struct timeval LIVELY_FOR = {.tv_sec = 10};
static const double MOST_UNITS = 1e99;
enum { LONGEST_NAME = 64 };

void agent_liven(struct agent *agent) {
    agent->lively_ns = jm_now_ns();
    if (!event_pending(agent->calm, EV_TIMEOUT, NULL)) {
        jm_sampler_set_interval(agent->books.session->sampler,
                                jm_min_ns(agent->interval_ns, LIVELY_INTERVAL_NS));
        event_add(agent->calm, &LIVELY_FOR);
    }
}

void agent_consider_calm(evutil_socket_t unused, short what, void *context) {
    (void)unused;
    (void)what;
    struct agent *agent = context;
    if (agent->marks.open.count > 0 || jm_now_ns() - agent->lively_ns < LIVELY_FOR.tv_sec * JM_S) {
        event_add(agent->calm, &LIVELY_FOR);
    } else {
        jm_sampler_set_interval(agent->books.session->sampler, agent->interval_ns);
    }
}

/* NULL once it has refused. */
static const char *name_in(const json_t *body, struct evhttp_request *request) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ._:/+#()=,-";
    const json_t *value = json_object_get(body, "name");
    const char *name = json_string_value(value);
    const size_t length = json_string_length(value);
    if (name == NULL || length == 0 || length > LONGEST_NAME || strspn(name, allowed) != length) {
        http_refuse(
            request, HTTP_BADREQUEST,
            "\"name\" must be a string of 1 to %d ASCII letters, digits, spaces and . _ : / + # ( ) = , -",
            LONGEST_NAME);
        return NULL;
    }
    return name;
}

static void remove_open(struct agent_marks *marks, size_t place) {
    memmove(&marks->open.at[place], &marks->open.at[place + 1],
            (--marks->open.count - place) * sizeof *marks->open.at);
}

/* Clients that die leave their phases open, which must not shut the others out for good. */
static bool abandon_oldest(struct agent *agent) {
    struct agent_marks *marks = &agent->marks;
    const bool is_old = jm_now_ns() - marks->open.at[0].begun_ns >= marks->abandon_after_ns;
    struct agent_errand *errand = is_old ? agent_errand_new(agent, AGENT_ABANDON, NULL) : NULL;
    if (errand == NULL) {
        return false;
    }
    errand->phase = marks->open.at[0].phase;
    agent_lane_add(&agent->results, errand);
    remove_open(marks, 0);
    marks->abandoned++;
    return true;
}

static bool has_room(struct agent *agent, const char *name, struct evhttp_request *request) {
    const struct agent_marks *marks = &agent->marks;
    if (json_object_size(marks->names) >= AGENT_MOST_NAMES && json_object_get(marks->names, name) == NULL) {
        http_refuse(
            request, HTTP_TOO_MANY,
            "the limit of %d phase names is reached: give repeated work one name, or POST /phase/reset",
            AGENT_MOST_NAMES);
        return false;
    }
    if (marks->open.count >= AGENT_MOST_OPEN && !abandon_oldest(agent)) {
        http_refuse(
            request, HTTP_TOO_MANY,
            "the limit of %d open phases is reached: end each phase that you start, or POST /phase/reset",
            AGENT_MOST_OPEN);
        return false;
    }
    return true;
}

static void begin(struct agent *agent, const char *name, struct evhttp_request *request) {
    struct agent_marks *marks = &agent->marks;
    if (json_object_get(marks->names, name) == NULL) {
        json_object_set_new(marks->names, name, json_string(name));
    }
    struct agent_open_phase open = {marks->serial + 1, .name = json_object_get(marks->names, name)};
    agent_liven(agent);
    if (open.name == NULL || !jm_array_reserve(&marks->open, marks->open.count + 1) ||
        jm_phase_begin(agent->books.session, name, &open.phase) != JM_OK) {
        http_reply_json(request, HTTP_INTERNAL, NULL);
        return;
    }
    open.begun_ns = jm_now_ns();
    marks->open.at[marks->open.count++] = open;
    marks->serial++;
    /* No character of a name needs an escape. */
    const int64_t unix_us = (open.begun_ns + jm_unix_offset_ns()) / JM_US;
    char reply[LONGEST_NAME + 96];
    const int length = snprintf(reply, sizeof reply,
                                "{\"id\":\"p%" PRIu64 "\",\"name\":\"%s\",\"started_at\":%" PRId64 ".%06d}\n",
                                open.serial, name, unix_us / 1000000, (int)(unix_us % 1000000));
    http_reply(request, HTTP_OK, "application/json", reply, (size_t)length);
}

void agent_start_phase(struct agent *agent, struct evhttp_request *request) {
    if (agent->marks.resets > 0) {
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
        if (!jm_array_push(&agent->marks.parked, request)) {
            http_reply_json(request, HTTP_INTERNAL, NULL);
        }
        return;
    }
    json_t *body = http_json_body(request);
    const char *name = body != NULL ? name_in(body, request) : NULL;
    if (name != NULL && has_room(agent, name, request)) {
        begin(agent, name, request);
    }
    json_decref(body);
}

static const json_t *given(const json_t *body, const char *key) {
    const json_t *value = json_object_get(body, key);
    return json_is_null(value) ? NULL : value;
}

/* Its place among the open ones. False once it has refused. */
static bool find_open(const struct agent_marks *marks, const json_t *body, struct evhttp_request *request,
                      size_t *place) {
    const json_t *id_value = given(body, "id");
    const char *id = json_string_value(id_value);
    if (id == NULL && (id_value != NULL || given(body, "name") == NULL)) {
        http_refuse(request, HTTP_BADREQUEST, "give \"id\", the string that /phase/start gave, or \"name\"");
        return false;
    }
    const char *name = id == NULL ? name_in(body, request) : NULL;
    if (id == NULL && name == NULL) {
        return false;
    }
    uint64_t serial = 0;
    if (id != NULL && id[0] == 'p' && id[1] != '0') {
        (void)jm_parse_unsigned(id + 1, &serial);
    }
    const json_t *known_name = name != NULL ? json_object_get(marks->names, name) : NULL;
    for (*place = marks->open.count; (*place)-- > 0;) {
        if (marks->open.at[*place].serial == serial || marks->open.at[*place].name == known_name) {
            return true;
        }
    }
    http_refuse(request, HTTP_NOTFOUND, "no open phase has the %s '%.64s': start it first, and end it once",
                id != NULL ? "id" : "name", id != NULL ? id : name);
    return false;
}

static void end(struct agent *agent, const json_t *body, struct evhttp_request *request) {
    struct agent_marks *marks = &agent->marks;
    const json_t *units_value = given(body, "units");
    const double units = json_number_value(units_value);
    if (units_value != NULL && (!json_is_number(units_value) || units < 0 || units > MOST_UNITS)) {
        http_refuse(request, HTTP_BADREQUEST,
                    "\"units\" must be a number, 0 or more; the phase is still open");
        return;
    }
    size_t place = 0;
    struct agent_errand *errand =
        find_open(marks, body, request, &place) ? agent_errand_new(agent, AGENT_END, request) : NULL;
    if (errand == NULL) {
        return;
    }
    errand->phase = marks->open.at[place].phase;
    errand->serial = marks->open.at[place].serial;
    if (jm_phase_end(agent->books.session, errand->phase, units) != JM_OK) {
        agent_finish(errand, false);
        return;
    }
    remove_open(marks, place);
    agent->lively_ns = jm_now_ns();
    agent_lane_add(&agent->results, errand);
}

void agent_end_phase(struct agent *agent, struct evhttp_request *request) {
    json_t *body = http_json_body(request);
    if (body != NULL) {
        end(agent, body, request);
        json_decref(body);
    }
}

void agent_reset_phases(struct agent *agent, struct evhttp_request *request) {
    if (evbuffer_get_length(evhttp_request_get_input_buffer(request)) > 0) {
        json_t *body = http_json_body(request);
        if (body == NULL) {
            return;
        }
        json_decref(body);
    }
    struct agent_errand *errand = agent_errand_new(agent, AGENT_RESET, request);
    if (errand != NULL) {
        agent->marks.open.count = 0;
        json_object_clear(agent->marks.names);
        agent->marks.resets++;
        agent_lane_add(&agent->results, errand);
    }
}

void agent_after_reset(struct agent *agent) {
    struct agent_marks *marks = &agent->marks;
    if (--marks->resets > 0) {
        return;
    }
    for (size_t i = 0; i < marks->parked.count; i++) {
        agent_start_phase(agent, marks->parked.at[i]);
    }
    marks->parked.count = 0;
}
