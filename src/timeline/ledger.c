#include "timeline/ledger.h"

#include <math.h>

#include "timeline/search.h"

static const double LENGTH_CLASSES_PER_DOUBLING = 2.4;

struct jm_past *jm_past_new(size_t meter_count) {
    return calloc(1, sizeof(struct jm_past) + meter_count * sizeof(struct jm_tally));
}

bool jm_past_add(struct jm_past **sum, const struct jm_past *later, size_t meter_count) {
    if (*sum == NULL) {
        *sum = jm_past_new(meter_count);
    }
    if (*sum == NULL || later == NULL) {
        return *sum != NULL;
    }
    (*sum)->peak_w = fmaxf((*sum)->peak_w, later->peak_w);
    for (size_t i = 0; i < meter_count; i++) {
        jm_tally_add(&(*sum)->meters[i], &later->meters[i]);
    }
    return true;
}

bool jm_ledger_start(struct jm_ledger *ledger) {
    ledger->most_kept = JM_KEPT_PHASES;
    return jm_array_push(&ledger->schedule, (struct jm_segment){-JM_NEVER, 0});
}

struct jm_phase_entry *jm_ledger_phase(const struct jm_ledger *ledger, int64_t id) {
    if (ledger->phases.count == 0) {
        return NULL;
    }
    struct jm_phase_entry *phase = jm_array_last(&ledger->phases);
    if (phase->id != id) {
        phase = &ledger->phases.at[jm_last_up_to(&ledger->phases, id, id)];
    }
    return phase->id == id ? phase : NULL;
}

static bool start_segment(struct jm_ledger *ledger, uint64_t toggled) {
    struct jm_segment *last = jm_array_last(&ledger->schedule);
    const uint64_t state = last->state ^ toggled;
    if (last->start_ns == ledger->latest_ns) {
        last->state = state;
        return true;
    }
    return jm_array_push(&ledger->schedule, (struct jm_segment){ledger->latest_ns, state});
}

static size_t kept_under(const struct jm_ledger *ledger, uint64_t quota) {
    size_t kept = 0;
    for (size_t i = 0; i < ledger->names.count; i++) {
        kept += ledger->names.at[i].kept < quota ? ledger->names.at[i].kept : quota;
    }
    return kept;
}

/* Drops the oldest phases of the most frequent names, so that a rare phase is never lost to a busy loop. */
static void evict(struct jm_ledger *ledger) {
    uint64_t quota = 0;
    for (uint64_t step = JM_KEPT_PHASES; step > 0; step /= 2) {
        quota += kept_under(ledger, quota + step) <= ledger->most_kept / 4 * 3 ? step : 0;
    }
    size_t kept = 0;
    for (size_t i = 0; i < ledger->phases.count; i++) {
        const struct jm_phase_entry *phase = &ledger->phases.at[i];
        struct jm_name_entry *name = &ledger->names.at[phase->name];
        /* One that has only just ended is about to be asked for, however early it began. */
        const bool is_long = phase->span.to_ns - phase->span.from_ns > ledger->latest_ns - phase->span.to_ns;
        if (name->kept > quota && !is_long) {
            name->kept--;
            ledger->ended_kept--;
            free(phase->past);
        } else {
            ledger->phases.at[kept++] = *phase;
        }
    }
    ledger->phases.count = kept;
}

static bool begin(struct jm_ledger *ledger, const struct jm_mark *mark) {
    if (mark->number < 0 || (ledger->phases.count > 0 && mark->phase <= jm_array_last(&ledger->phases)->id)) {
        return true;
    }
    while (ledger->names.count <= (size_t)mark->number) {
        const struct jm_name_entry fresh = {.state = jm_state_of(ledger->names.count),
                                            .shortest_ns = JM_NEVER};
        if (!jm_array_push(&ledger->names, fresh)) {
            return false;
        }
    }
    const struct jm_phase_entry phase = {mark->phase, {ledger->latest_ns, JM_NEVER}, .name = mark->number};
    if (!jm_array_push(&ledger->phases, phase)) {
        return false;
    }
    struct jm_name_entry *name = &ledger->names.at[mark->number];
    if (name->open++ > 0) {
        name->overlapped = true;
        return true;
    }
    name->busy_since_ns = ledger->latest_ns;
    return start_segment(ledger, name->state);
}

static bool add_stay(struct jm_ledger *ledger, struct jm_name_entry *name) {
    const struct jm_stay stay = {name->busy_since_ns, ledger->latest_ns, 1};
    name->busy_ns += stay.to_ns - stay.from_ns;
    name->busy_since_ns = stay.to_ns;
    if (name->unpaid != NULL) {
        if (!jm_past_add(&name->past, name->unpaid, ledger->meter_count)) {
            return false;
        }
        free(name->unpaid);
        name->unpaid = NULL;
    }
    if (name->stays.count > 0) {
        struct jm_stay *last = jm_array_last(&name->stays);
        if (last->to_ns == stay.from_ns && last->duty == 1) {
            last->to_ns = stay.to_ns;
            return true;
        }
    }
    ledger->stay_count++;
    return jm_array_push(&name->stays, stay);
}

static bool end(struct jm_ledger *ledger, const struct jm_mark *mark) {
    struct jm_phase_entry *phase = jm_ledger_phase(ledger, mark->phase);
    if (phase == NULL || phase->span.to_ns != JM_NEVER) {
        return true;
    }
    phase->span.to_ns = ledger->latest_ns;
    phase->units = mark->units;
    phase->is_command = mark->kind == JM_MARK_END_COMMAND;
    phase->exit_code = (int16_t)mark->number;
    const int64_t length_ns = phase->span.to_ns - phase->span.from_ns;
    struct jm_name_entry *name = &ledger->names.at[phase->name];
    name->ended++;
    name->kept++;
    name->units += mark->units;
    name->length_s += jm_seconds(length_ns);
    name->shortest_ns = jm_min_ns(name->shortest_ns, length_ns);
    name->longest_ns = jm_max_ns(name->longest_ns, length_ns);
    const bool stored = add_stay(ledger, name);
    const bool switched = --name->open > 0 || start_segment(ledger, name->state);
    /* If the last round spared many, the next waits for as many new phases as it would have dropped. */
    if (++ledger->ended_kept > ledger->most_kept && ledger->ended_kept % (ledger->most_kept / 4) == 1) {
        evict(ledger);
    }
    return stored && switched;
}

static bool cut(struct jm_ledger *ledger, const struct jm_mark *mark) {
    if (!start_segment(ledger, 0)) {
        return false;
    }
    if (ledger->cuts.count > 0) {
        const int64_t since_ns = jm_array_last(&ledger->cuts)->at_ns;
        const double doublings = log2((double)(ledger->latest_ns - since_ns + 1));
        const uint64_t length_class = (uint64_t)(doublings * LENGTH_CLASSES_PER_DOUBLING) + 1;
        const uint64_t state = jm_state_of(length_class << 32 | (uint32_t)mark->number);
        for (size_t i = jm_last_up_to(&ledger->schedule, start_ns, since_ns); i + 1 < ledger->schedule.count;
             i++) {
            ledger->schedule.at[i].state ^= state;
        }
    }
    if (ledger->cuts.count == JM_KEPT_CUTS) {
        free(ledger->cuts.at[0].past);
        jm_array_drop_first(&ledger->cuts, 1);
    }
    return jm_array_push(&ledger->cuts, (struct jm_cut){ledger->latest_ns, NULL});
}

bool jm_ledger_mark(struct jm_ledger *ledger, const struct jm_mark *mark) {
    ledger->latest_ns = jm_max_ns(ledger->latest_ns, mark->at_ns);
    switch (mark->kind) {
    case JM_MARK_BEGIN:
        return begin(ledger, mark);
    case JM_MARK_CUT:
        return cut(ledger, mark);
    default:
        return end(ledger, mark);
    }
}

bool jm_ledger_bound_whole(struct jm_ledger *ledger, int64_t at_ns) {
    struct jm_span *span = &ledger->whole.span;
    at_ns = ledger->latest_ns = jm_max_ns(ledger->latest_ns, at_ns);
    *span = span->to_ns == 0 ? (struct jm_span){at_ns, JM_NEVER} : (struct jm_span){span->from_ns, at_ns};
    return start_segment(ledger, 0);
}

void jm_ledger_blur(struct jm_ledger *ledger, size_t most) {
    int64_t since_ns = ledger->blurred_ns;
    for (int64_t slot_ns = JM_MS; jm_ledger_size(ledger) > most && slot_ns < 60 * JM_S; slot_ns *= 2) {
        jm_schedule_blur(&ledger->schedule, since_ns, slot_ns);
        ledger->stay_count = 0;
        for (size_t i = 0; i < ledger->names.count; i++) {
            jm_stays_blur(&ledger->names.at[i].stays, since_ns, slot_ns);
            ledger->stay_count += ledger->names.at[i].stays.count;
        }
        since_ns = -JM_NEVER;
    }
    ledger->blurred_ns = ledger->latest_ns;
}

void jm_ledger_free(struct jm_ledger *ledger) {
    for (size_t i = 0; i < ledger->phases.count; i++) {
        free(ledger->phases.at[i].past);
    }
    for (size_t i = 0; i < ledger->names.count; i++) {
        free(ledger->names.at[i].past);
        free(ledger->names.at[i].unpaid);
        jm_array_free(&ledger->names.at[i].stays);
    }
    for (size_t i = 0; i < ledger->cuts.count; i++) {
        free(ledger->cuts.at[i].past);
    }
    free(ledger->whole.past);
    jm_array_free(&ledger->schedule);
    jm_array_free(&ledger->phases);
    jm_array_free(&ledger->names);
    jm_array_free(&ledger->cuts);
}
