#include "timeline/timeline.h"

#include <math.h>

static const int64_t LONGEST_REST_NS = 15 * JM_MS;
static const int64_t LONGEST_PREDICTION_NS = 4 * JM_S;

bool jm_timeline_start(struct jm_timeline *timeline, int64_t origin_ns) {
    *timeline = (struct jm_timeline){.now_ns = origin_ns, .kept_ns = origin_ns, .folded_ns = origin_ns};
    timeline->scratch = jm_past_new(0);
    return timeline->scratch != NULL && jm_ledger_start(&timeline->ledger);
}

bool jm_timeline_add_meter(struct jm_timeline *timeline, const struct jm_sensor_facts *facts, bool counted,
                           bool traced) {
    struct jm_past *scratch = jm_past_new(timeline->meters.count + 1);
    if (scratch == NULL || !jm_array_reserve(&timeline->meters, timeline->meters.count + 1)) {
        free(scratch);
        return false;
    }
    free(timeline->scratch);
    timeline->scratch = scratch;
    struct jm_timeline_meter *meter = &timeline->meters.at[timeline->meters.count++];
    memset(meter, 0, sizeof *meter);
    meter->model.track.facts = *facts;
    meter->model.track.generation = 1;
    meter->counted = counted;
    meter->trace = traced ? jm_trace_new(timeline->folded_ns) : NULL;
    timeline->ledger.meter_count = timeline->meters.count;
    return !traced || meter->trace != NULL;
}

void jm_timeline_free(struct jm_timeline *timeline) {
    for (size_t i = 0; i < timeline->meters.count; i++) {
        jm_model_free(&timeline->meters.at[i].model);
        free(timeline->meters.at[i].trace);
    }
    jm_array_free(&timeline->meters);
    jm_array_free(&timeline->profile.watts);
    jm_ledger_free(&timeline->ledger);
    free(timeline->scratch);
}

void jm_timeline_refresh(struct jm_timeline *timeline, int64_t needed_ns) {
    needed_ns = timeline->keeps_fits ? -JM_NEVER : needed_ns;
    for (size_t i = 0; i < timeline->meters.count; i++) {
        if (jm_model_refresh(&timeline->meters.at[i].model, &timeline->ledger.schedule, needed_ns)) {
            timeline->profile.watts.count = 0;
        }
    }
}

void jm_timeline_refit(struct jm_timeline *timeline) {
    jm_timeline_refresh(timeline, JM_NEVER);
}

static bool is_awaited(const struct jm_timeline *timeline, const struct jm_timeline_meter *meter) {
    /* One that is only shown must cover the stretch too, unless it is read at marks or held. */
    const struct jm_track *track = &meter->model.track;
    const bool trails = track->facts.fast_period_ns == 0 && track->counter.ever_moved;
    return (meter->counted || trails) && !jm_model_is_silent(&meter->model, timeline->now_ns);
}

int64_t jm_timeline_final_ns(struct jm_timeline *timeline) {
    int64_t final_ns = JM_NEVER;
    for (size_t i = 0; i < timeline->meters.count; i++) {
        struct jm_timeline_meter *meter = &timeline->meters.at[i];
        final_ns =
            is_awaited(timeline, meter) ? jm_min_ns(final_ns, jm_model_final_ns(&meter->model)) : final_ns;
    }
    return final_ns;
}

int64_t jm_timeline_covered_ns(struct jm_timeline *timeline) {
    int64_t covered_ns = timeline->now_ns;
    jm_timeline_refit(timeline);
    for (size_t i = 0; i < timeline->meters.count; i++) {
        const struct jm_timeline_meter *meter = &timeline->meters.at[i];
        covered_ns =
            is_awaited(timeline, meter) ? jm_min_ns(covered_ns, meter->model.fitted.covered_ns) : covered_ns;
    }
    return covered_ns;
}

static bool may_predict(const struct jm_timeline *timeline, const struct jm_model *model) {
    return !timeline->is_closed && !jm_model_is_silent(model, timeline->now_ns) &&
           timeline->now_ns - model->fitted.covered_ns < LONGEST_PREDICTION_NS;
}

/* A counter that has never moved has measured nothing, which is not zero joules. Beside one that works, it
 * has longer to prove itself. */
static void disown_dead_counters(struct jm_timeline *timeline, int64_t length_ns) {
    bool is_all_dead = length_ns > LONGEST_REST_NS;
    for (size_t i = 0; i < timeline->meters.count; i++) {
        const struct jm_timeline_meter *meter = &timeline->meters.at[i];
        is_all_dead &= !meter->counted || (meter->model.track.facts.fast_period_ns > 0 &&
                                           !meter->model.track.counter.ever_moved);
    }
    for (size_t i = 0; i < timeline->meters.count; i++) {
        struct jm_tally *tally = &timeline->scratch->meters[i];
        const struct jm_track *track = &timeline->meters.at[i].model.track;
        if (tally->method != JM_METHOD_NONE && track->facts.model_error == 0 &&
            track->facts.fast_period_ns > 0 && !track->counter.ever_moved &&
            (is_all_dead || tally->flags & JM_FLAG_STUCK)) {
            tally->flags |= JM_FLAG_STUCK | JM_FLAG_UNMEASURED;
            tally->method = JM_METHOD_NONE;
        }
    }
}

void jm_timeline_measure(struct jm_timeline *timeline, const struct jm_stay *stays, size_t count,
                         bool is_total) {
    struct jm_past *scratch = timeline->scratch;
    scratch->peak_w = 0;
    if (count == 0) {
        memset(scratch->meters, 0, timeline->meters.count * sizeof *scratch->meters);
        return;
    }
    jm_timeline_refresh(timeline, stays[count - 1].to_ns);
    const struct jm_question question = {.stays = stays,
                                         .count = count,
                                         .is_total = is_total,
                                         .seams = {timeline->folded_ns, timeline->folding_ns}};
    for (size_t i = 0; i < timeline->meters.count; i++) {
        const struct jm_model *model = &timeline->meters.at[i].model;
        jm_model_tally(model, &timeline->ledger.schedule, question, may_predict(timeline, model),
                       &scratch->meters[i]);
    }
    disown_dead_counters(timeline, stays[count - 1].to_ns - stays[0].from_ns);
    if (!is_total) {
        jm_timeline_find_peaks(timeline, (struct jm_span){stays->from_ns, stays->to_ns});
    }
}

static void put_past_first(struct jm_timeline *timeline, const struct jm_past *past) {
    struct jm_past *scratch = timeline->scratch;
    for (size_t i = 0; past != NULL && i < timeline->meters.count; i++) {
        struct jm_tally sum = past->meters[i];
        jm_tally_add(&sum, &scratch->meters[i]);
        scratch->meters[i] = sum;
        scratch->peak_w = fmaxf(scratch->peak_w, past->peak_w);
    }
}

static void measure_unfolded(struct jm_timeline *timeline, struct jm_span span) {
    const struct jm_stay stay = {jm_max_ns(span.from_ns, timeline->folded_ns), span.to_ns, 1};
    const bool is_all_folded = span.from_ns < timeline->folded_ns && span.to_ns <= timeline->folded_ns;
    jm_timeline_measure(timeline, &stay, is_all_folded ? 0 : 1, false);
}

const struct jm_past *jm_timeline_phase(struct jm_timeline *timeline, const struct jm_phase_entry *phase) {
    measure_unfolded(timeline,
                     (struct jm_span){phase->span.from_ns, jm_min_ns(phase->span.to_ns, timeline->now_ns)});
    put_past_first(timeline, phase->past);
    return timeline->scratch;
}

const struct jm_past *jm_timeline_name(struct jm_timeline *timeline, const struct jm_name_entry *name) {
    /* A stay may have begun before the fold, when it was not yet a stay but unpaid time. */
    if (name->stays.count > 0) {
        name->stays.at[0].from_ns = jm_max_ns(name->stays.at[0].from_ns, timeline->folded_ns);
    }
    jm_timeline_measure(timeline, name->stays.at, name->stays.count, name->ended > 1);
    put_past_first(timeline, name->past);
    return timeline->scratch;
}

const struct jm_past *jm_timeline_between(struct jm_timeline *timeline, struct jm_span span) {
    if (span.from_ns >= timeline->folded_ns) {
        measure_unfolded(timeline, span);
        return timeline->scratch;
    }
    const struct jm_cut *cuts = timeline->ledger.cuts.at;
    size_t first = timeline->ledger.cuts.count;
    size_t end = first;
    for (size_t i = first; i-- > 0;) {
        first = cuts[i].at_ns == span.from_ns ? i : first;
        end = cuts[i].at_ns == span.to_ns ? i : end;
    }
    const size_t none = timeline->ledger.cuts.count;
    if (first == none || (end == none && span.to_ns < timeline->folded_ns)) {
        return NULL;
    }
    measure_unfolded(timeline, span);
    while (end-- > first) {
        put_past_first(timeline, cuts[end].past);
    }
    return timeline->scratch;
}

struct jm_trace *jm_timeline_trace(struct jm_timeline *timeline, size_t meter) {
    const struct jm_timeline_meter *traced = &timeline->meters.at[meter];
    struct jm_trace *trace = traced->trace != NULL ? malloc(sizeof *trace) : NULL;
    if (trace != NULL) {
        *trace = *traced->trace;
        jm_timeline_refresh(timeline, timeline->now_ns);
        jm_trace_add(trace, &traced->model, &timeline->ledger.schedule,
                     (struct jm_span){timeline->folded_ns, timeline->now_ns});
    }
    return trace;
}
