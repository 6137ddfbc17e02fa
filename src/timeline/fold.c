/* Takes the timeline's input, and folds old time away. */
#include "timeline/crosscheck.h"
#include "timeline/search.h"
#include "timeline/timeline.h"

static const int64_t FOLD_EVERY_NS = 20 * JM_S;
static const int64_t UNFOLDED_NS = 16 * JM_S;
static const int64_t CONTEXT_NS = 4 * JM_S; /* readings kept from before the fold, for the fit */
static const int64_t PATIENCE_NS = 5 * JM_S;
enum { ITEMS_PER_KEPT_PHASE = 4, MOST_TICKS = 8192 };

static void add_to(struct jm_timeline *timeline, struct jm_past **past) {
    timeline->ran_out_of_memory |= !jm_past_add(past, timeline->scratch, timeline->meters.count);
}

static void fold_span(struct jm_timeline *timeline, struct jm_span span, int64_t until_ns,
                      struct jm_past **past) {
    const struct jm_stay stay = {jm_max_ns(span.from_ns, timeline->folded_ns),
                                 jm_min_ns(span.to_ns, until_ns), 1};
    if (span.from_ns < until_ns && (stay.from_ns < stay.to_ns || span.from_ns >= timeline->folded_ns)) {
        jm_timeline_measure(timeline, &stay, 1, false);
        add_to(timeline, past);
    }
}

static void fold_name(struct jm_timeline *timeline, struct jm_name_entry *name, int64_t until_ns) {
    if (name->open > 0) {
        fold_span(timeline, (struct jm_span){name->busy_since_ns, JM_NEVER}, until_ns, &name->unpaid);
    }
    size_t count = jm_count_up_to(&name->stays, from_ns, until_ns - 1);
    if (count == 0) {
        return;
    }
    struct jm_stay *last = &name->stays.at[count - 1];
    const struct jm_stay rest = {until_ns, last->to_ns, last->duty};
    name->stays.at[0].from_ns = jm_max_ns(name->stays.at[0].from_ns, timeline->folded_ns);
    last->to_ns = jm_min_ns(last->to_ns, until_ns);
    jm_timeline_measure(timeline, name->stays.at, count, name->ended > 1);
    add_to(timeline, &name->past);
    if (rest.from_ns < rest.to_ns) {
        name->stays.at[--count] = rest;
    }
    jm_array_drop_first(&name->stays, count);
    timeline->ledger.stay_count -= count;
    /* A name that was busy once should not hold that much memory for ever. */
    if (name->stays.count == 0) {
        jm_array_free(&name->stays);
    }
}

void jm_timeline_forget_fits(struct jm_timeline *timeline) {
    for (size_t i = 0; i < timeline->meters.count; i++) {
        jm_model_forget_fit(&timeline->meters.at[i].model);
    }
}

static void trim(struct jm_timeline *timeline, int64_t before_ns) {
    jm_schedule *schedule = &timeline->ledger.schedule;
    timeline->kept_ns = jm_max_ns(timeline->kept_ns, before_ns);
    /* Each meter keeps one reading from before that, and its look needs the schedule too. */
    const int64_t slack_ns = jm_min_ns(timeline->folded_ns - before_ns, JM_S);
    jm_array_drop_first(schedule, jm_last_up_to(schedule, start_ns, timeline->kept_ns - slack_ns));
    schedule->at[0].start_ns = -JM_NEVER;
    for (size_t i = 0; i < timeline->meters.count; i++) {
        struct jm_track *track = &timeline->meters.at[i].model.track;
        track->power_has_jumped = jm_power_window_ns(track) != track->facts.power_window_ns;
        jm_track_trim(track, timeline->kept_ns);
    }
    jm_timeline_forget_fits(timeline);
}

static void fold(struct jm_timeline *timeline, int64_t until_ns) {
    struct jm_ledger *ledger = &timeline->ledger;
    jm_timeline_refit(timeline);
    timeline->folding_ns = until_ns;
    for (size_t i = 0; i < ledger->phases.count; i++) {
        fold_span(timeline, ledger->phases.at[i].span, until_ns, &ledger->phases.at[i].past);
    }
    if (ledger->whole.span.to_ns != 0) {
        fold_span(timeline, ledger->whole.span, until_ns, &ledger->whole.past);
    }
    for (size_t i = 0; i < ledger->names.count; i++) {
        fold_name(timeline, &ledger->names.at[i], until_ns);
    }
    for (size_t i = 0; i < ledger->cuts.count; i++) {
        const int64_t next_ns = i + 1 < ledger->cuts.count ? ledger->cuts.at[i + 1].at_ns : JM_NEVER;
        fold_span(timeline, (struct jm_span){ledger->cuts.at[i].at_ns, next_ns}, until_ns,
                  &ledger->cuts.at[i].past);
    }
    for (size_t i = 0; i < timeline->meters.count; i++) {
        const struct jm_timeline_meter *meter = &timeline->meters.at[i];
        if (meter->trace != NULL) {
            jm_trace_add(meter->trace, &meter->model, &ledger->schedule,
                         (struct jm_span){timeline->folded_ns, until_ns});
        }
    }
    const int64_t context_ns = jm_min_ns(CONTEXT_NS, (until_ns - timeline->folded_ns) / 4);
    timeline->folded_ns = until_ns;
    timeline->fold_due_ns = timeline->folding_ns = 0;
    trim(timeline, until_ns - context_ns);
}

/* After the process was stopped, the first meter to answer must not write the others off. */
static bool all_are_final(struct jm_timeline *timeline, int64_t until_ns) {
    for (size_t i = 0; i < timeline->meters.count; i++) {
        struct jm_model *model = &timeline->meters.at[i].model;
        /* Power may stand in for a counter that is only slower to come back. */
        const bool counter_is_due =
            model->track.counter.ticks.count > 0 && model->track.counter.answered_ns < until_ns;
        if (counter_is_due || model->track.answered_ns < until_ns || jm_model_final_ns(model) < until_ns) {
            return false;
        }
    }
    return true;
}

static void fold_if_old(struct jm_timeline *timeline) {
    const int64_t until_ns = timeline->now_ns - UNFOLDED_NS;
    if (until_ns - timeline->folded_ns < FOLD_EVERY_NS) {
        return;
    }
    if (timeline->fold_due_ns == 0) {
        timeline->fold_due_ns = timeline->now_ns;
    }
    if (all_are_final(timeline, until_ns) || timeline->now_ns - timeline->fold_due_ns > PATIENCE_NS) {
        fold(timeline, until_ns);
    }
}

/* Before its time, and only where the figures are final and a good part of a second goes with it. */
static bool fold_early(struct jm_timeline *timeline, int64_t until_ns) {
    if (until_ns - timeline->folded_ns < 500 * JM_MS || until_ns > timeline->now_ns - 500 * JM_MS ||
        until_ns > jm_timeline_final_ns(timeline)) {
        return false;
    }
    fold(timeline, until_ns);
    return true;
}

void jm_timeline_read(struct jm_timeline *timeline, size_t meter, const struct jm_reading *reading) {
    struct jm_track *track = &timeline->meters.at[meter].model.track;
    timeline->ran_out_of_memory |= !jm_track_add(track, reading);
    timeline->now_ns = jm_max_ns(timeline->now_ns, reading->answered_ns);
    const size_t ticks = track->counter.ticks.count;
    if (reading->kind == JM_READING_COUNTER && ticks >= MOST_TICKS && ticks % 256 == 0) {
        fold_early(timeline, track->counter.ticks.at[ticks / 2].at_ns);
    }
    fold_if_old(timeline);
}

void jm_timeline_mark(struct jm_timeline *timeline, const struct jm_mark *mark) {
    struct jm_ledger *ledger = &timeline->ledger;
    timeline->ran_out_of_memory |= !jm_ledger_mark(ledger, mark);
    timeline->now_ns = jm_max_ns(timeline->now_ns, mark->at_ns);
    const size_t most_items = ITEMS_PER_KEPT_PHASE * ledger->most_kept;
    if (jm_ledger_size(ledger) < most_items) {
        return;
    }
    /* Blurred time is already compact, so only a fold through mostly unblurred time makes room. */
    const int64_t middle_ns = ledger->schedule.at[ledger->schedule.count / 2].start_ns;
    if (!fold_early(timeline, middle_ns) || jm_ledger_size(ledger) > most_items / 8 * 7) {
        jm_ledger_blur(ledger, most_items / 2);
        jm_timeline_forget_fits(timeline);
    }
}
