#include "timeline/counter.h"

#include <math.h>

#include "base/units.h"

enum { REDATED_TICKS = 32 };

double jm_tick_joules(const struct jm_tick *from, const struct jm_tick *to) {
    return (double)(to->total_uj - from->total_uj) / 1e6;
}

bool jm_counter_is_stalled(const struct jm_counter *counter) {
    const double longest_step_s = counter->grid.epoch > 0 ? fmax(4 * counter->grid.period_s, 0.4) : 1.1;
    return jm_seconds(counter->asked_ns - counter->moved_ns) > longest_step_s;
}

/* Stores the rise from from_uj, read at since_ns, if the device could have used that much. */
static bool is_possible(const struct jm_sensor_facts *facts, uint64_t from_uj, int64_t since_ns,
                        const struct jm_reading *reading, uint64_t *rise_uj) {
    if (reading->energy_uj >= from_uj) {
        *rise_uj = reading->energy_uj - from_uj;
    } else if (from_uj <= facts->wrap_uj) {
        *rise_uj = facts->wrap_uj - from_uj + reading->energy_uj;
    } else {
        return false;
    }
    const double elapsed_s = jm_seconds(reading->answered_ns - since_ns) + JM_LATE_PUBLISHING_S;
    return (double)*rise_uj / 1e6 <= JM_CEILING_HEADROOM * facts->ceiling_w * elapsed_s;
}

/* After a long silence, such as a stopped process, the counter may have wrapped any number of times. */
static bool may_have_lapped(const struct jm_counter *counter, const struct jm_sensor_facts *facts,
                            int64_t now_ns) {
    const struct jm_tick *first = counter->ticks.at;
    const struct jm_tick *last = jm_array_last(&counter->ticks);
    const double watched_s = jm_seconds(last->at_ns - first->at_ns);
    const double usual_w = watched_s > 0 ? jm_tick_joules(first, last) / watched_s : 0;
    const double likely_most_w = fmin(facts->ceiling_w, fmax(3 * usual_w, facts->ceiling_w / 4));
    const double silent_s = jm_seconds(now_ns - last->seen_ns);
    return facts->wrap_uj > 0 && silent_s > 2 && likely_most_w * silent_s > (double)facts->wrap_uj / 1e6;
}

static void redate_recent(struct jm_counter *counter) {
    const size_t count = counter->ticks.count;
    struct jm_tick *ticks = counter->ticks.at;
    const size_t first = count > REDATED_TICKS ? count - REDATED_TICKS : 0;
    for (size_t i = first; i < count; i++) {
        if (ticks[i].epoch == counter->grid.epoch) {
            ticks[i].at_ns = jm_cadence_time_ns(&counter->grid, ticks[i].index);
        }
        if (i > 0) {
            ticks[i].at_ns = jm_max_ns(ticks[i].at_ns, ticks[i - 1].at_ns);
        }
    }
}

/* Returns whether the grid moved. */
static bool date_step(struct jm_counter *counter, const struct jm_reading *reading, struct jm_tick *tick) {
    const struct jm_change change = {counter->asked_ns, reading->asked_ns, reading->answered_ns,
                                     counter->was_still};
    struct jm_tick *before = jm_array_last(&counter->ticks);
    const int epoch = counter->grid.epoch;
    const enum jm_dating dating = jm_cadence_add(&counter->grid, &change);
    if (dating == JM_UNDATED) {
        /* A counter that no read has found at rest moves all the time, and a read dates itself. */
        const double step_s = epoch > 0 ? counter->grid.period_s : JM_ANCHOR_STEP_S;
        const double age_s = fmin(jm_seconds(tick->at_ns - counter->asked_ns), step_s) / 2;
        tick->at_ns -= counter->was_still || epoch > 0 ? jm_nanoseconds(age_s) : 0;
        /* The first value of a stepping counter is of unknown age. */
        before->ambiguous |= counter->was_still && !counter->ever_moved;
        tick->ambiguous = counter->grid.locked;
        return false;
    }
    if (counter->grid.epoch != epoch) {
        /* What came before the first lock was only roughly dated, and is needed only if it was long. */
        const bool was_lead_in =
            epoch == 0 && tick->at_ns - counter->ticks.at[0].at_ns < JM_LONGEST_LEAD_IN_NS;
        for (size_t i = 0; was_lead_in && i < counter->ticks.count; i++) {
            counter->ticks.at[i].ambiguous = true;
        }
        before->epoch = counter->grid.epoch;
        before->index = -1;
        before->ambiguous = false;
    }
    tick->epoch = counter->grid.epoch;
    tick->index = counter->grid.index;
    tick->at_ns = jm_cadence_time_ns(&counter->grid, tick->index);
    tick->ambiguous = dating == JM_AMBIGUOUS;
    return dating == JM_REFINED;
}

static bool append(struct jm_counter *counter, const struct jm_sensor_facts *facts,
                   const struct jm_reading *reading, uint64_t rise_uj) {
    struct jm_tick tick = {.at_ns = reading->asked_ns + (reading->answered_ns - reading->asked_ns) / 2,
                           .seen_ns = reading->answered_ns,
                           .raw_uj = reading->energy_uj,
                           .instant_w = NAN,
                           .flags = counter->flags};
    const bool stepping = reading->kind == JM_READING_COUNTER && facts->fast_period_ns == 0;
    const bool broken = (tick.flags & JM_FLAG_UNMEASURED) != 0;
    bool grid_moved = false;
    if (reading->kind == JM_READING_ANCHOR) {
        tick.at_ns -= jm_nanoseconds(JM_ANCHOR_STEP_S / 2);
    } else if (stepping && broken) {
        tick.ambiguous = counter->grid.epoch > 0;
    } else if (stepping && counter->ticks.count > 0) {
        tick.flags |= jm_counter_is_stalled(counter) ? JM_FLAG_STUCK : 0;
        grid_moved = date_step(counter, reading, &tick);
    }
    if (counter->ticks.count > 0) {
        tick.at_ns = jm_max_ns(tick.at_ns, jm_array_last(&counter->ticks)->at_ns);
        tick.total_uj = jm_array_last(&counter->ticks)->total_uj + (broken ? 0 : rise_uj);
    }
    if (rise_uj > 0 || broken || counter->ticks.count == 0) {
        counter->moved_ns = reading->answered_ns;
    }
    if (!jm_array_push(&counter->ticks, tick)) {
        return false;
    }
    if (grid_moved) {
        redate_recent(counter);
    }
    counter->ever_moved |= rise_uj > 0;
    counter->was_still = false;
    counter->flags = 0;
    return true;
}

/* A small false leap passes as possible, and shows only when the next read falls back. */
static bool retract_last(struct jm_counter *counter, const struct jm_sensor_facts *facts,
                         const struct jm_reading *reading, uint64_t *rise_uj) {
    if (counter->ticks.count < 2) {
        return false;
    }
    const struct jm_tick *last = jm_array_last(&counter->ticks);
    if (!is_possible(facts, last[-1].raw_uj, last[-1].seen_ns, reading, rise_uj)) {
        return false;
    }
    counter->flags = last->flags & JM_FLAG_RESET ? JM_FLAG_GLITCH : last->flags | JM_FLAG_GLITCH;
    counter->grid.index -= counter->grid.locked && last->epoch == counter->grid.epoch;
    counter->ticks.count--;
    return true;
}

/* Decides what the reading means. False: it is impossible, and is held back. */
static bool judge(struct jm_counter *counter, const struct jm_sensor_facts *facts,
                  const struct jm_reading *reading, uint64_t *rise_uj) {
    if (counter->ticks.count == 0 || counter->flags & JM_FLAG_SUSPEND) {
        return true;
    }
    if (may_have_lapped(counter, facts, reading->asked_ns)) {
        counter->flags |= JM_FLAG_UNMEASURED | JM_FLAG_LOST;
        return true;
    }
    if (is_possible(facts, jm_array_last(&counter->ticks)->raw_uj, counter->moved_ns, reading, rise_uj)) {
        counter->flags |= counter->has_suspect ? JM_FLAG_GLITCH : 0;
        return true;
    }
    if (retract_last(counter, facts, reading, rise_uj)) {
        return true;
    }
    const struct jm_reading *suspect = &counter->suspect;
    if (!counter->has_suspect ||
        !is_possible(facts, suspect->energy_uj, suspect->asked_ns, reading, rise_uj)) {
        return false;
    }
    counter->flags |= JM_FLAG_UNMEASURED | JM_FLAG_RESET;
    counter->asked_ns = suspect->asked_ns;
    return append(counter, facts, suspect, 0);
}

bool jm_counter_add(struct jm_counter *counter, const struct jm_sensor_facts *facts,
                    const struct jm_reading *reading) {
    if (counter->ticks.count > 0 && reading->asked_ns < counter->asked_ns) {
        return true;
    }
    uint64_t rise_uj = 0;
    const bool believed = judge(counter, facts, reading, &rise_uj);
    counter->has_suspect = !believed;
    if (!believed) {
        counter->suspect = *reading;
        return true;
    }
    const bool between_steps = rise_uj == 0 && counter->ticks.count > 0 && facts->fast_period_ns == 0 &&
                               reading->kind == JM_READING_COUNTER && !(counter->flags & JM_FLAG_UNMEASURED);
    counter->was_still |= between_steps;
    const bool stored = between_steps || append(counter, facts, reading, rise_uj);
    /* A slow call may have taken its value at either end, so only the usual call's length counts. */
    const double call_s = fmin(jm_seconds(reading->answered_ns - reading->asked_ns), 0.01);
    counter->call_s += 0.1 * (call_s - counter->call_s);
    counter->asked_ns = reading->asked_ns;
    counter->answered_ns = reading->answered_ns;
    return stored;
}
