#include "agent/coarse.h"

#include "base/text.h"
#include "base/units.h"
#include "meters/found.h"
#include "platform/clock.h"
#include "session/json.h"

static const int64_t PERIOD_NS = 50 * JM_MS;
static const uint64_t STEP_UJ = 100000;
/* A failure may be a matter of microseconds. */
enum { MOST_ATTEMPTS = 4 };

struct coarse_meter {
    struct jm_meter meter;
    struct jm_meter *fine;
    struct agent_coarse *coarse;
    size_t ring;
    int64_t due_ns;
};

static enum jm_read read_dated(struct jm_meter *meter, int64_t gap_ns, struct jm_dated *dated) {
    (void)gap_ns;
    struct coarse_meter *own = (struct coarse_meter *)meter;
    const int64_t asked_ns = jm_now_ns();
    const bool is_due = asked_ns >= own->due_ns;
    if (is_due) {
        /* After a late read the next is skipped, so that no two are ever close. */
        own->due_ns = ((asked_ns + PERIOD_NS / 2) / PERIOD_NS + 1) * PERIOD_NS;
    }
    dated->due_ns = own->due_ns;
    if (!is_due) {
        return JM_READ_OK;
    }
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        struct jm_dated_energy reading = {.at_ns = jm_now_ns()};
        /* A read that was held up has no sure date. */
        if (own->fine->ops->read_counter(own->fine, &reading.energy_uj) != JM_READ_OK ||
            (jm_now_ns() - reading.at_ns > JM_MS && attempt + 1 < MOST_ATTEMPTS)) {
            continue;
        }
        reading.energy_uj -= reading.energy_uj % STEP_UJ;
        dated->at[dated->count++] = reading;
        jm_lock(&own->coarse->monitor);
        struct agent_ring *ring = &own->coarse->rings.at[own->ring];
        ring->readings[ring->count++ % JM_MOST_DATED] = reading;
        jm_unlock(&own->coarse->monitor);
        return JM_READ_OK;
    }
    return jm_meter_failed(meter, own->fine->failure);
}

static void close_meter(struct jm_meter *meter) {
    struct jm_meter *fine = ((struct coarse_meter *)meter)->fine;
    fine->ops->close(fine);
    free(meter);
}

static bool wrap(struct agent_coarse *coarse, struct jm_meter **meter) {
    static const struct jm_meter_ops ops = {.read_dated = read_dated, .close = close_meter};
    struct jm_meter_info info = (*meter)->info;
    info.facts.fast_period_ns = PERIOD_NS;
    info.facts.coarse_uj = STEP_UJ;
    struct coarse_meter *own = malloc(sizeof *own);
    if (own == NULL || !jm_array_push(&coarse->rings, (struct agent_ring){.info = info})) {
        free(own);
        return false;
    }
    *own = (struct coarse_meter){
        {.ops = &ops, .info = info, .fragility = JM_STURDY}, *meter, coarse, coarse->rings.count - 1, 0};
    *meter = &own->meter;
    return true;
}

jm_status agent_coarsen(struct agent_coarse *coarse, struct jm_found *found) {
    bool stored = true;
    size_t kept = 0;
    jm_lock(&coarse->monitor);
    coarse->rings.count = 0;
    for (size_t i = 0; i < found->meters.count; i++) {
        struct jm_meter *meter = found->meters.at[i];
        const bool is_rapl =
            strcmp(meter->info.backend, "powercap") == 0 || strcmp(meter->info.backend, "perf") == 0;
        if (is_rapl && !meter->info.counted) {
            meter->ops->close(meter);
            continue;
        }
        stored &= !is_rapl || wrap(coarse, &meter);
        found->meters.at[kept++] = meter;
    }
    found->meters.count = kept;
    for (size_t i = 0; i < found->notices.count; i++) {
        const struct jm_notice *notice = &found->notices.at[i];
        coarse->is_partial |= notice->weight == JM_NOTICE_UNMEASURED && jm_starts_with(notice->code, "rapl_");
    }
    jm_unlock(&coarse->monitor);
    return stored ? JM_OK : jm_fail_memory();
}

static json_t *ring_json(const struct agent_ring *ring, int64_t after_ns) {
    json_t *readings = json_array();
    for (uint64_t i = ring->count > JM_MOST_DATED ? ring->count - JM_MOST_DATED : 0; i < ring->count; i++) {
        const struct jm_dated_energy *reading = &ring->readings[i % JM_MOST_DATED];
        if (reading->at_ns > after_ns) {
            json_array_append_new(
                readings, json_pack("[II]", (json_int_t)reading->at_ns, (json_int_t)reading->energy_uj));
        }
    }
    return json_pack("{so so ss si sI sf so}",                        //
                     "id", jm_json_text(ring->info.id),               //
                     "name", jm_json_text(ring->info.name),           //
                     "kind", jm_kind_word(ring->info.kind),           //
                     "index", ring->info.index,                       //
                     "wrap_uj", (json_int_t)ring->info.facts.wrap_uj, //
                     "ceiling_w", ring->info.facts.ceiling_w,         //
                     "readings", readings);
}

json_t *agent_coarse_json(struct agent_coarse *coarse, int64_t after_ns) {
    json_t *meters = json_array();
    jm_lock(&coarse->monitor);
    for (size_t i = 0; i < coarse->rings.count; i++) {
        json_array_append_new(meters, ring_json(&coarse->rings.at[i], after_ns));
    }
    const bool is_partial = coarse->is_partial;
    jm_unlock(&coarse->monitor);
    return json_pack("{si sI sI sI sb so}", "schema", 1, "now_ns", (json_int_t)jm_now_ns(), "period_ns",
                     (json_int_t)PERIOD_NS, "step_uj", (json_int_t)STEP_UJ, "partial", is_partial, "meters",
                     meters);
}
