/* RAPL for a user who may not read it: the coarse readings that an agent hands out at GET /cpu. They are the
 * hardware's own counts, so a restart of the agent loses nothing. */
#include <inttypes.h>
#include <jansson.h>

#include "base/text.h"
#include "base/units.h"
#include "meters/agent_client.h"
#include "meters/backends.h"
#include "meters/found.h"
#include "platform/clock.h"

static const int64_t TIMEOUT_NS = JM_S;
static const int64_t LONGEST_GAP_NS = JM_S;
static const int64_t HISTORY_NS = 300 * JM_MS; /* shows the power before the first mark, with no wait */
static const int64_t STALE_NS = JM_S;
static const int64_t PUBLISHING_NS = 4 * JM_MS;
enum { MOST_REPLY_BYTES = 1 << 20, MOST_METERS = 128 };

/* One request serves all the meters, which one thread at a time calls. */
struct link {
    struct jm_agent_address address;
    json_t *reply; /* NULL after a failure */
    char failure[128];
    int64_t after_ns; /* readings up to here are known */
    int64_t answered_ns;
    uint64_t requests;
    size_t users;
};

struct agent_meter {
    struct jm_meter meter;
    struct link *link;
    uint64_t request; /* the one whose reply it has read */
    int64_t newest_ns;
};

static int64_t integer_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

/* An agent behind a tunnel would give another machine's energy. Its clock gives it away. */
static const char *fault_of(const json_t *reply, int64_t asked_ns, int64_t answered_ns) {
    if (integer_of(reply, "schema") != 1 || json_array_size(json_object_get(reply, "meters")) > MOST_METERS) {
        return "the agent's reply is not understood; use one version of joulemark for both";
    }
    const int64_t now_ns = integer_of(reply, "now_ns");
    return now_ns < asked_ns || now_ns > answered_ns ? "the agent is not on this machine's clock" : NULL;
}

static void fetch(struct link *link) {
    char path[64];
    char *body = NULL;
    jm_format_text(path, sizeof path, "/cpu?after_ns=%" PRId64, link->after_ns);
    const int64_t asked_ns = jm_now_ns();
    const bool answered = jm_agent_ask(&link->address, path, TIMEOUT_NS, MOST_REPLY_BYTES, &body) == JM_OK;
    link->answered_ns = jm_now_ns();
    link->requests++;
    json_decref(link->reply);
    link->reply = answered ? json_loads(body, 0, NULL) : NULL;
    free(body);
    const char *fault = answered ? fault_of(link->reply, asked_ns, link->answered_ns) : jm_last_error();
    if (fault != NULL) {
        jm_copy_text(link->failure, sizeof link->failure, fault);
        json_decref(link->reply);
        link->reply = NULL;
    }
}

static const json_t *entry_of(const struct agent_meter *own) {
    const json_t *meters = json_object_get(own->link->reply, "meters");
    for (size_t i = 0; i < json_array_size(meters); i++) {
        if (strcmp(text_of(json_array_get(meters, i), "id"), own->meter.info.id) == 0) {
            return json_array_get(meters, i);
        }
    }
    return NULL;
}

static void take_readings(struct agent_meter *own, struct jm_dated *dated) {
    const json_t *readings = json_object_get(entry_of(own), "readings");
    for (size_t i = 0; i < json_array_size(readings) && dated->count < JM_MOST_DATED; i++) {
        json_int_t at_ns = 0;
        json_int_t energy_uj = 0;
        if (json_unpack(json_array_get(readings, i), "[II]", &at_ns, &energy_uj) == 0 && energy_uj >= 0 &&
            at_ns > own->newest_ns && at_ns <= own->link->answered_ns) {
            dated->at[dated->count++] = (struct jm_dated_energy){at_ns, (uint64_t)energy_uj};
            own->newest_ns = at_ns;
        }
    }
}

static enum jm_read read_dated(struct jm_meter *meter, int64_t gap_ns, struct jm_dated *dated) {
    struct agent_meter *own = (struct agent_meter *)meter;
    struct link *link = own->link;
    const int64_t period_ns = meter->info.facts.fast_period_ns;
    if (own->request == link->requests) {
        fetch(link);
    }
    own->request = link->requests;
    /* The agent reads at multiples of the period. */
    const int64_t periods = jm_max_ns(jm_min_ns(gap_ns, LONGEST_GAP_NS) / period_ns, 1);
    dated->due_ns = (link->answered_ns / period_ns + periods) * period_ns + PUBLISHING_NS;
    if (link->reply == NULL) {
        return jm_meter_failed(meter, link->failure);
    }
    take_readings(own, dated);
    /* Short of the newest, since the agent may have been between two of its meters. */
    link->after_ns = jm_max_ns(link->after_ns, own->newest_ns - 2 * period_ns);
    if (dated->count == 0 && link->answered_ns - own->newest_ns > STALE_NS) {
        return jm_meter_failed(meter, "the agent cannot read it either");
    }
    return JM_READ_OK;
}

static void release(struct link *link) {
    if (--link->users == 0) {
        json_decref(link->reply);
        free(link);
    }
}

static void close_meter(struct jm_meter *meter) {
    release(((struct agent_meter *)meter)->link);
    free(meter);
}

static bool describe(const struct link *link, const json_t *entry, struct jm_meter_info *info) {
    const int64_t step_uj = integer_of(link->reply, "step_uj");
    const int64_t wrap_uj = integer_of(entry, "wrap_uj");
    *info = (struct jm_meter_info){
        .backend = "agent",
        .kind = strcmp(text_of(entry, "kind"), "dram") == 0 ? JM_METER_DRAM : JM_METER_CPU,
        .index = (int)integer_of(entry, "index"),
        .counted = true,
        .facts = {.fast_period_ns = integer_of(link->reply, "period_ns"),
                  .wrap_uj = (uint64_t)wrap_uj,
                  .ceiling_w = json_number_value(json_object_get(entry, "ceiling_w")),
                  .coarse_uj = (uint64_t)step_uj,
                  .is_from_agent = true}};
    jm_copy_text(info->id, sizeof info->id, text_of(entry, "id"));
    jm_copy_text(info->name, sizeof info->name, text_of(entry, "name"));
    jm_format_text(info->note, sizeof info->note,
                   "RAPL is closed to this user, so the agent at %s:%s reads it", link->address.host,
                   link->address.port);
    return info->id[0] != '\0' && info->name[0] != '\0' && step_uj > 0 && wrap_uj >= 0 &&
           info->facts.ceiling_w > 0 && info->facts.fast_period_ns >= JM_MS &&
           info->facts.fast_period_ns <= LONGEST_GAP_NS;
}

static jm_status add_meter(struct link *link, const json_t *entry, struct jm_found *found) {
    static const struct jm_meter_ops ops = {.read_dated = read_dated, .close = close_meter};
    struct jm_meter_info info;
    if (!describe(link, entry, &info)) {
        return jm_found_notice(found, JM_NOTICE_UNMEASURED, "agent_meter", "A part of the CPU",
                               "use one version of joulemark for both",
                               "the agent's account of it is not understood");
    }
    struct agent_meter *own = malloc(sizeof *own);
    if (own == NULL) {
        return jm_fail_memory();
    }
    *own = (struct agent_meter){{.ops = &ops, .info = info, .fragility = JM_STURDY}, link, 0, link->after_ns};
    link->users++;
    return jm_found_add(found, &own->meter);
}

static jm_status add_meters(struct link *link, struct jm_found *found) {
    const json_t *meters = json_object_get(link->reply, "meters");
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && i < json_array_size(meters); i++) {
        status = add_meter(link, json_array_get(meters, i), found);
    }
    if (status == JM_OK && json_is_true(json_object_get(link->reply, "partial"))) {
        status = jm_found_notice(found, JM_NOTICE_UNMEASURED, "agent_meter", "A part of the CPU",
                                 "run joulemark doctor as the agent's user",
                                 "the agent cannot read every RAPL zone");
    }
    return status;
}

/* Where there is no RAPL at all, no agent has any, and nobody's port is knocked at. */
static bool is_rapl_withheld(void) {
    struct jm_found direct = {0};
    bool is_withheld = false;
    (void)jm_find_rapl(&direct);
    for (size_t i = 0; i < direct.notices.count; i++) {
        is_withheld |= direct.notices.at[i].weight == JM_NOTICE_UNMEASURED;
    }
    jm_found_free(&direct);
    return is_withheld;
}

jm_status jm_find_agent(struct jm_found *found) {
    struct jm_agent_address address;
    const jm_status named = jm_agent_address(NULL, &address);
    if (named == JM_NOT_FOUND || (address.is_default && !is_rapl_withheld())) {
        return JM_OK;
    }
    struct link *link = malloc(sizeof *link);
    if (link == NULL) {
        return jm_fail_memory();
    }
    *link = (struct link){address, .after_ns = jm_max_ns(jm_now_ns() - HISTORY_NS, 0), .users = 1};
    if (named == JM_OK) {
        fetch(link);
    } else {
        jm_copy_text(link->failure, sizeof link->failure, jm_last_error());
    }
    jm_status status = add_meters(link, found);
    if (link->reply == NULL && !address.is_default) {
        status = jm_found_notice(found, JM_NOTICE_WARNING, "agent_unreachable", "The agent",
                                 "start it, or mend " JM_AGENT_URL_VARIABLE, "%s", link->failure);
    }
    release(link);
    return status;
}
