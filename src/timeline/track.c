#include "timeline/track.h"

#include <math.h>

#include "base/units.h"
#include "timeline/search.h"

static const int64_t PASSING_FAULT_NS = 300 * JM_MS;
static const int64_t HEALTH_SHELF_LIFE_NS = 2 * JM_S;
static const int64_t FIRST_RATE_NS = 15 * JM_MS;
enum { LEAST_FIRST_TICKS = 8 };

static bool add_incident(struct jm_track *track, int64_t from_ns, int64_t to_ns, uint16_t flags) {
    if (track->incidents.count > 0) {
        struct jm_incident *last = jm_array_last(&track->incidents);
        if (last->flags == flags && from_ns <= last->span.to_ns) {
            last->span.to_ns = jm_max_ns(last->span.to_ns, to_ns);
            return true;
        }
    }
    return jm_array_push(&track->incidents, (struct jm_incident){{from_ns, to_ns}, flags});
}

/* For a counter that moves all the time, and so has no steps to date. */
static void note_first_rate(struct jm_track *track, double power_w) {
    const struct jm_counter *counter = &track->counter;
    if (counter->ticks.count < LEAST_FIRST_TICKS) {
        return;
    }
    const struct jm_tick *first = &counter->ticks.at[1], *last = jm_array_last(&counter->ticks);
    if (last->at_ns - first->at_ns >= FIRST_RATE_NS) {
        track->first_step_w = jm_tick_joules(first, last) / jm_seconds(last->at_ns - first->at_ns);
        track->first_power_w = power_w;
    }
}

static bool add_counter(struct jm_track *track, struct jm_counter *counter,
                        const struct jm_reading *reading) {
    const size_t before = counter->ticks.count;
    const int64_t since_ns = before > 0 ? jm_array_last(&counter->ticks)->at_ns : reading->asked_ns;
    bool stored = jm_counter_add(counter, &track->facts, reading);
    const uint16_t told = JM_FLAG_RESET | JM_FLAG_GLITCH | JM_FLAG_LOST;
    for (size_t i = jm_one_before(before); i < counter->ticks.count; i++) {
        const struct jm_tick *tick = &counter->ticks.at[i];
        if (tick->flags & told && tick->seen_ns > since_ns &&
            (i >= before || tick->seen_ns == reading->answered_ns)) {
            stored &= add_incident(track, since_ns, tick->seen_ns, tick->flags & told);
        }
    }
    const jm_samples *witness = track->ring.count > 0 ? &track->ring : &track->power;
    if (track->first_power_w == 0 && counter->grid.locked && counter->ticks.count > 1 && witness->count > 0) {
        const struct jm_tick *last = jm_array_last(&counter->ticks);
        track->first_step_w = jm_tick_joules(last - 1, last) / counter->grid.period_s;
        track->first_power_w = jm_array_last(witness)->watts;
    }
    if (track->first_power_w == 0 && counter == &track->counter && counter->grid.epoch == 0 &&
        witness->count > 0) {
        note_first_rate(track, jm_array_last(witness)->watts);
    }
    /* Polls between steps tell nothing new, unless the step is overdue. */
    track->generation += !counter->was_still || counter->has_suspect || jm_counter_is_stalled(counter);
    return stored;
}

static bool add_sample(struct jm_track *track, jm_samples *samples, const struct jm_reading *reading) {
    const int64_t at_ns = reading->asked_ns + (reading->answered_ns - reading->asked_ns) / 2;
    /* A rail that is switched off draws nothing. */
    const bool is_off = reading->watts == 0 && track->facts.power_is_slow;
    const bool possible = (reading->watts > 0 || is_off) && reading->watts <= 3 * track->facts.ceiling_w;
    if (!possible || (samples->count > 0 && at_ns <= jm_array_last(samples)->at_ns)) {
        return true;
    }
    track->generation++;
    return jm_array_push(samples, (struct jm_sample){at_ns, reading->watts});
}

static bool note_answer(struct jm_track *track, const struct jm_reading *reading) {
    const bool was_lost = track->is_lost || reading->answered_ns - reading->asked_ns > JM_S;
    const int64_t since_ns = track->answered_ns;
    track->answered_ns = jm_max_ns(track->answered_ns, reading->answered_ns);
    track->failing_since_ns = 0;
    track->is_lost = false;
    return !was_lost || add_incident(track, since_ns, reading->answered_ns, JM_FLAG_LOST);
}

static void note_failure(struct jm_track *track, const struct jm_reading *reading) {
    if (track->failing_since_ns == 0) {
        track->failing_since_ns = reading->asked_ns;
    }
    track->is_lost = reading->answered_ns - track->failing_since_ns >= PASSING_FAULT_NS;
    track->generation += track->is_lost && track->facts.power_is_slow;
}

bool jm_track_add(struct jm_track *track, const struct jm_reading *reading) {
    switch (reading->kind) {
    case JM_READING_COUNTER:
        return note_answer(track, reading) && add_counter(track, &track->counter, reading);
    case JM_READING_ANCHOR:
        return note_answer(track, reading) && add_counter(track, &track->anchors, reading);
    case JM_READING_POWER:
        return note_answer(track, reading) && add_sample(track, &track->power, reading);
    case JM_READING_RING:
        return note_answer(track, reading) && add_sample(track, &track->ring, reading);
    case JM_READING_INSTANT:
        if (track->counter.ticks.count > 0) {
            jm_array_last(&track->counter.ticks)->instant_w = (float)reading->watts;
            track->generation++;
        }
        return true;
    case JM_READING_HEALTH:
        return (track->health.count > 0 && reading->answered_ns <= jm_array_last(&track->health)->at_ns) ||
               jm_array_push(&track->health,
                             (struct jm_health_sample){reading->answered_ns, reading->health});
    case JM_READING_FAILURE:
        note_failure(track, reading);
        return true;
    case JM_READING_SUSPEND:
        track->counter.flags |= JM_FLAG_SUSPEND | JM_FLAG_UNMEASURED;
        track->anchors.flags |= JM_FLAG_SUSPEND | JM_FLAG_UNMEASURED;
        return add_incident(track, reading->asked_ns, reading->answered_ns,
                            JM_FLAG_SUSPEND | JM_FLAG_UNMEASURED);
    }
    return true;
}

static void trim_counter(struct jm_counter *counter, int64_t before_ns) {
    jm_array_drop_first(&counter->ticks, jm_last_up_to(&counter->ticks, at_ns, before_ns));
}

static void trim_samples(jm_samples *samples, int64_t before_ns) {
    jm_array_drop_first(samples, jm_last_up_to(samples, at_ns, before_ns));
}

void jm_track_trim(struct jm_track *track, int64_t before_ns) {
    trim_counter(&track->counter, before_ns);
    trim_counter(&track->anchors, before_ns);
    trim_samples(&track->power, before_ns);
    trim_samples(&track->ring, before_ns);
    jm_array_drop_first(&track->health, jm_last_up_to(&track->health, at_ns, before_ns));
    size_t over = 0;
    while (over < track->incidents.count && track->incidents.at[over].span.to_ns < before_ns) {
        over++;
    }
    jm_array_drop_first(&track->incidents, over);
    track->generation++;
}

static uint16_t suspect_flags(const struct jm_counter *counter, struct jm_span span) {
    const bool touches = counter->has_suspect && counter->answered_ns < span.to_ns;
    return touches ? JM_FLAG_RESET : 0;
}

uint16_t jm_track_flags(const struct jm_track *track, struct jm_span span) {
    uint16_t flags = suspect_flags(&track->counter, span) | suspect_flags(&track->anchors, span);
    for (size_t i = 0; i < track->incidents.count; i++) {
        const struct jm_incident *incident = &track->incidents.at[i];
        if (incident->span.from_ns < span.to_ns && incident->span.to_ns > span.from_ns) {
            flags |= incident->flags;
        }
    }
    return flags | (track->is_lost && track->answered_ns < span.to_ns ? JM_FLAG_LOST : 0);
}

void jm_track_health(const struct jm_track *track, struct jm_span span, struct jm_health_tally *tally) {
    *tally = (struct jm_health_tally){0};
    if (track->health.count == 0) {
        return;
    }
    const struct jm_health_sample *samples = track->health.at;
    const size_t first = jm_count_up_to(&track->health, at_ns, span.from_ns);
    for (size_t i = first; i < track->health.count && samples[i].at_ns <= span.to_ns; i++) {
        struct jm_health_tally one;
        jm_health_tally_of(&samples[i].health, &one);
        jm_health_add_later(tally, &one);
    }
    const struct jm_health_sample *before = &samples[jm_one_before(first)];
    const struct jm_health_sample *nearest = before;
    if (first < track->health.count && samples[first].at_ns - span.to_ns < span.from_ns - before->at_ns) {
        nearest = &samples[first];
    }
    if (tally->readings == 0 && llabs(nearest->at_ns - span.from_ns) < HEALTH_SHELF_LIFE_NS) {
        jm_health_tally_of(&nearest->health, tally);
    }
    /* The first reading inside comes after the work has begun to warm the card. */
    const bool before_is_fresh = llabs(before->at_ns - span.from_ns) < HEALTH_SHELF_LIFE_NS;
    if (tally->readings > 0 && before_is_fresh && !isnan(before->health.temp_c)) {
        tally->temp_start_c = before->health.temp_c;
        tally->temp_max_c = fmaxf(tally->temp_max_c, tally->temp_start_c);
    }
}

void jm_track_free(struct jm_track *track) {
    jm_array_free(&track->counter.ticks);
    jm_array_free(&track->anchors.ticks);
    jm_array_free(&track->power);
    jm_array_free(&track->ring);
    jm_array_free(&track->health);
    jm_array_free(&track->incidents);
}
