#include "session/poller.h"

#include "base/units.h"
#include "platform/clock.h"

static const int64_t LONGEST_GAP_NS = JM_S; /* whatever the interval: the ring holds 2.4 s */
static const int64_t USUAL_GAP_NS = 100 * JM_MS;
static const int64_t HURRIED_GAP_NS = 15 * JM_MS;
static const int64_t HEALTH_GAP_NS = 500 * JM_MS;
static const int64_t EARLY_NS = 45 * JM_MS;       /* a side read joins a wake-up this long before it is due */
static const int64_t CALM_EARLY_NS = 250 * JM_MS; /* the same, at the longest gap */
static const int64_t RING_STALE_NS = 1500 * JM_MS;
static const int64_t LEAST_ANCHOR_GAP_NS = 2 * JM_S;
static const int64_t USUAL_ANCHOR_GAP_NS = 8 * JM_S;
enum { RING_ROOM = 256 };

bool jm_slept(struct jm_sleep_watch *watch, int64_t now_ns, struct jm_reading *reading) {
    const int64_t suspended_ns = jm_suspended_ns();
    const bool slept = watch->checked_ns != 0 && suspended_ns - watch->suspended_ns > 500 * JM_MS;
    *reading =
        (struct jm_reading){.kind = JM_READING_SUSPEND, .asked_ns = watch->checked_ns, .answered_ns = now_ns};
    *watch = (struct jm_sleep_watch){suspended_ns, now_ns};
    return slept;
}

static void pass_on(struct jm_poller *poller, const struct jm_reading *reading, bool is_news) {
    poller->sink.take(poller->sink.context, reading, is_news);
}

static bool is_sturdy(const struct jm_poller *poller) {
    return poller->finding.verdict.fragility == JM_STURDY;
}

static bool has_ring(const struct jm_poller *poller, int64_t now_ns) {
    return poller->ring_newest_ns != 0 && now_ns - poller->ring_newest_ns < RING_STALE_NS + LONGEST_GAP_NS;
}

static bool has_only_anchors(const struct jm_poller *poller) {
    return poller->ring_newest_ns == 0 && poller->power_answered_ns == 0;
}

static int64_t slack_ns(int64_t gap_ns) {
    return gap_ns < LONGEST_GAP_NS ? EARLY_NS : CALM_EARLY_NS;
}

/* A time below limit_ns, so that anchors never fall in step with the firmware or the load. */
static int64_t dither_ns(struct jm_poller *poller, int64_t limit_ns) {
    poller->dither = poller->dither * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)((poller->dither >> 24) % (uint64_t)limit_ns);
}

static bool read_watts(struct jm_poller *poller, enum jm_reading_kind kind,
                       enum jm_read (*read)(struct jm_meter *, double *)) {
    struct jm_reading reading = {.kind = kind, .asked_ns = jm_now_ns()};
    if (read == NULL || read(poller->card, &reading.watts) != JM_READ_OK) {
        return false;
    }
    reading.answered_ns = jm_now_ns();
    pass_on(poller, &reading, true);
    return true;
}

static bool read_energy(struct jm_poller *poller, enum jm_reading_kind kind, struct jm_reading *reading) {
    *reading = (struct jm_reading){.kind = kind, .asked_ns = jm_now_ns()};
    const bool answered = poller->card->ops->read_counter(poller->card, &reading->energy_uj) == JM_READ_OK;
    reading->answered_ns = jm_now_ns();
    return answered;
}

static bool read_ring(struct jm_poller *poller) {
    struct jm_meter *card = poller->card;
    /* The offset is kept unless the clock was set, so that no sample comes twice. */
    const int64_t offset_ns = jm_unix_offset_ns();
    poller->unix_offset_ns =
        llabs(offset_ns - poller->unix_offset_ns) > JM_MS ? offset_ns : poller->unix_offset_ns;
    const int64_t since_us =
        poller->ring_newest_ns == 0 ? 0 : (poller->ring_newest_ns + poller->unix_offset_ns) / JM_US;
    struct jm_ring_sample samples[RING_ROOM];
    size_t count = RING_ROOM;
    if (card->ops->read_ring == NULL || card->ops->read_ring(card, since_us, samples, &count) != JM_READ_OK) {
        return false;
    }
    const int64_t now_us = (jm_now_ns() + poller->unix_offset_ns) / JM_US;
    const int64_t before_ns = poller->ring_newest_ns;
    for (size_t i = 0; i < count; i++) {
        /* Stamps on another clock, or left from before a pause, date nothing. */
        if (samples[i].unix_us > now_us + 5000 || samples[i].unix_us < now_us - 5000000) {
            continue;
        }
        const int64_t at_ns = samples[i].unix_us * JM_US - poller->unix_offset_ns;
        if (at_ns > poller->ring_newest_ns) {
            poller->ring_newest_ns = at_ns;
            pass_on(poller, &(struct jm_reading){JM_READING_RING, at_ns, at_ns, .watts = samples[i].watts},
                    i + 1 == count);
        }
    }
    return poller->ring_newest_ns != before_ns;
}

/* A reading that was aimed does not move to join a wake-up. */
static int64_t health_slack_ns(const struct jm_poller *poller, int64_t gap_ns) {
    return poller->health_aim_ns != 0 && poller->health_due_ns == poller->health_aim_ns ? 0
                                                                                        : slack_ns(gap_ns);
}

static void poll_health(struct jm_poller *poller, int64_t now_ns, int64_t gap_ns) {
    if (now_ns + health_slack_ns(poller, gap_ns) < poller->health_due_ns) {
        return;
    }
    poller->health_due_ns = gap_ns < LONGEST_GAP_NS
                                ? jm_max_ns(poller->health_due_ns, now_ns - EARLY_NS) + HEALTH_GAP_NS
                                : now_ns + LONGEST_GAP_NS;
    struct jm_meter *card = poller->card;
    struct jm_reading reading = {.kind = JM_READING_HEALTH, .asked_ns = jm_now_ns()};
    if (card->ops->read_health != NULL && card->ops->read_health(card, &reading.health) == JM_READ_OK) {
        reading.answered_ns = jm_now_ns();
        pass_on(poller, &reading, false);
    }
}

static bool poll_counter(struct jm_poller *poller, int64_t gap_ns) {
    struct jm_reading reading;
    if (!read_energy(poller, JM_READING_COUNTER, &reading)) {
        const bool is_passing = reading.answered_ns - poller->counter_answered_ns < gap_ns + USUAL_GAP_NS;
        poller->counter_due_ns = reading.answered_ns + (is_passing ? HURRIED_GAP_NS : USUAL_GAP_NS);
        poller->has_failed = true;
        return false;
    }
    const enum jm_step step = jm_step_watch_add(&poller->steps, &reading);
    pass_on(poller, &reading, step != JM_NO_STEP);
    if (step == JM_CHANGING_STEP) {
        read_watts(poller, JM_READING_INSTANT, poller->card->ops->read_instant);
    }
    poller->counter_answered_ns = reading.answered_ns;
    poller->counter_due_ns = jm_step_watch_next_ns(&poller->steps, reading.answered_ns, gap_ns);
    return true;
}

/* Takes another process's anchor where that is young, and else reads one, as far as the least gap allows. */
static bool poll_anchor(struct jm_poller *poller, int64_t now_ns) {
    struct jm_card_lock lock;
    if (!jm_card_try_lock(&poller->card->info, &lock)) {
        poller->anchor_due_ns = now_ns + USUAL_GAP_NS / 2;
        return false;
    }
    struct jm_reading anchor = {0};
    const bool is_routine =
        poller->anchor_ns != 0 && poller->served_ns >= poller->wanted_ns && !has_only_anchors(poller);
    const int64_t young_ns = is_routine ? USUAL_ANCHOR_GAP_NS / 2 : LEAST_ANCHOR_GAP_NS;
    bool has_anchor = jm_card_load_anchor(&lock, &anchor) && now_ns - anchor.answered_ns < young_ns;
    if (!has_anchor && (poller->touched_ns == 0 || now_ns - poller->touched_ns >= LEAST_ANCHOR_GAP_NS)) {
        has_anchor = read_energy(poller, JM_READING_ANCHOR, &anchor);
        if (has_anchor) {
            jm_card_store_anchor(&lock, &anchor);
        }
    }
    jm_card_unlock(&lock);
    poller->touched_ns = jm_max_ns(poller->touched_ns, anchor.answered_ns);
    if (has_anchor && anchor.answered_ns > poller->anchor_ns) {
        poller->anchor_ns = anchor.answered_ns;
        pass_on(poller, &anchor, true);
    }
    /* An anchor from before our own readings may be of no use, so another follows soon. */
    const bool soon =
        has_only_anchors(poller) || (poller->anchor_ns < poller->started_ns && !has_ring(poller, now_ns));
    poller->anchor_due_ns =
        poller->touched_ns + (soon ? LEAST_ANCHOR_GAP_NS + dither_ns(poller, USUAL_GAP_NS)
                                   : USUAL_ANCHOR_GAP_NS + dither_ns(poller, USUAL_ANCHOR_GAP_NS / 2));
    poller->served_ns = poller->wanted_ns;
    return has_anchor;
}

/* A closing anchor is best read once the counter and the power reading have both left the work behind. */
static void plan_for(struct jm_poller *poller, int64_t wanted_ns, int64_t now_ns) {
    poller->wanted_ns = wanted_ns;
    poller->power_due_ns = poller->ring_due_ns = now_ns;
    const int64_t delay_ns =
        has_ring(poller, now_ns) || has_only_anchors(poller) ? 0 : poller->card->info.facts.power_window_ns;
    const int64_t best_ns = wanted_ns + delay_ns + 120 * JM_MS + dither_ns(poller, 30 * JM_MS);
    const bool is_allowed = jm_max_ns(best_ns, now_ns) - poller->touched_ns >= LEAST_ANCHOR_GAP_NS;
    if (is_sturdy(poller)) {
        poller->counter_due_ns =
            jm_min_ns(poller->counter_due_ns, jm_step_watch_next_ns(&poller->steps, now_ns, HURRIED_GAP_NS));
    }
    if (poller->anchor_due_ns != JM_NEVER && is_allowed) {
        poller->anchor_due_ns = best_ns;
    } else {
        poller->served_ns = wanted_ns;
    }
}

/* Else power is the source and not just a check: the counter is spared, or has stopped moving. */
static bool counter_is_source(const struct jm_poller *poller, int64_t now_ns, int64_t gap_ns) {
    return is_sturdy(poller) && now_ns - poller->steps.moved_ns <= gap_ns + 3 * USUAL_GAP_NS;
}

/* Polls that do not divide the sensor's period slide along it, and so date its steps. */
static int64_t close_gap_ns(const struct jm_sensor_facts *facts) {
    if (facts->power_is_slow) {
        return jm_max_ns(jm_min_ns((facts->power_period_ns + facts->power_window_ns) / 21, 230 * JM_MS),
                         19 * JM_MS);
    }
    return facts->power_window_ns > facts->power_period_ns
               ? 47 * JM_MS
               : jm_max_ns(jm_min_ns(facts->power_period_ns * 2 / 5, 17 * JM_MS), 5 * JM_MS);
}

static bool poll_power(struct jm_poller *poller, int64_t now_ns, int64_t gap_ns) {
    const struct jm_sensor_facts *facts = &poller->card->info.facts;
    const bool is_source = !counter_is_source(poller, now_ns, gap_ns);
    const int64_t early_ns = is_source ? 0 : slack_ns(gap_ns);
    bool answered = false;
    if (now_ns + early_ns >= poller->ring_due_ns) {
        answered = read_ring(poller);
        const bool is_used = poller->ring_newest_ns != 0 && (is_source || gap_ns == HURRIED_GAP_NS);
        poller->ring_due_ns = now_ns + (is_used ? jm_min_ns(gap_ns, HEALTH_GAP_NS) : LONGEST_GAP_NS);
    }
    if (now_ns + early_ns >= poller->power_due_ns) {
        if (read_watts(poller, JM_READING_POWER, poller->card->ops->read_power)) {
            poller->power_answered_ns = now_ns;
            answered = true;
        } else {
            /* On a card that answers in other ways only, this failure is no news. */
            poller->has_failed |= poller->power_answered_ns != 0 || !poller->has_answered;
        }
        const bool is_close = is_source && !has_ring(poller, now_ns) && poller->power_answered_ns == now_ns;
        /* Where no time goes unseen between two of them, one check for each read of the counter will do. */
        const bool is_seamless = !is_source && (has_ring(poller, now_ns) || facts->power_window_ns >= gap_ns);
        const int64_t check_ns =
            jm_max_ns(is_seamless ? gap_ns : jm_min_ns(gap_ns, HEALTH_GAP_NS), USUAL_GAP_NS);
        poller->power_due_ns = now_ns + (is_close ? close_gap_ns(facts) : check_ns);
    }
    return answered;
}

static int64_t ready_ns(const struct jm_poller *poller, int64_t now_ns) {
    if (is_sturdy(poller) && poller->counter_answered_ns != 0) {
        return jm_step_watch_ready_ns(&poller->steps, now_ns);
    }
    if (has_ring(poller, now_ns) ||
        (poller->card->info.facts.power_is_slow && poller->power_answered_ns != 0)) {
        return now_ns;
    }
    if (poller->power_answered_ns != 0) {
        /* The reading must first be seen to hold nothing of earlier work. */
        const struct jm_sensor_facts *facts = &poller->card->info.facts;
        return poller->started_ns + jm_max_ns(facts->power_window_ns, 3 * facts->power_period_ns) +
               USUAL_GAP_NS;
    }
    return poller->anchor_ns != 0 || now_ns - poller->started_ns >= 2 * USUAL_GAP_NS ? now_ns : 0;
}

void jm_poller_set_interval(struct jm_poller *poller, int64_t interval_ns) {
    const int64_t before_ns = poller->interval_ns;
    poller->interval_ns = jm_max_ns(jm_min_ns(interval_ns, LONGEST_GAP_NS), HURRIED_GAP_NS + 1);
    if (poller->interval_ns < before_ns) {
        poller->power_due_ns = poller->ring_due_ns = jm_now_ns();
        poller->health_due_ns = jm_min_ns(poller->health_due_ns, poller->power_due_ns);
        poller->counter_due_ns = is_sturdy(poller) ? poller->power_due_ns : JM_NEVER;
    }
}

void jm_poller_aim_health(struct jm_poller *poller, int64_t at_ns) {
    if (at_ns != poller->health_aim_ns) {
        poller->health_aim_ns = poller->health_due_ns = at_ns;
    }
}

void jm_poller_start(struct jm_poller *poller, struct jm_meter *card, int64_t interval_ns,
                     struct jm_sink sink) {
    *poller = (struct jm_poller){.card = card, .sink = sink, .finding = jm_find_fragility(card)};
    const int64_t now_ns = jm_now_ns();
    jm_poller_set_interval(poller, interval_ns);
    poller->started_ns = now_ns;
    poller->dither = (uint64_t)now_ns;
    jm_step_watch_start(&poller->steps, now_ns, poller->finding.verdict.period_ns);
    poller->counter_due_ns = is_sturdy(poller) ? now_ns : JM_NEVER;
    poller->anchor_due_ns = is_sturdy(poller) || card->ops->read_counter == NULL ? JM_NEVER : now_ns;
}

/* Side reads wait for the counter's next wake-up where they can. */
static int64_t next_due_ns(const struct jm_poller *poller, int64_t now_ns, int64_t gap_ns) {
    const int64_t late_ns = counter_is_source(poller, now_ns, gap_ns) ? slack_ns(gap_ns) : 0;
    const int64_t side_ns = jm_min_ns(jm_min_ns(poller->power_due_ns, poller->ring_due_ns) + late_ns,
                                      poller->health_due_ns + 2 * health_slack_ns(poller, gap_ns));
    return jm_min_ns(jm_min_ns(poller->counter_due_ns, poller->anchor_due_ns), side_ns);
}

int64_t jm_poller_step(struct jm_poller *poller, int64_t wanted_ns) {
    const int64_t now_ns = jm_now_ns();
    const bool is_leading_in = poller->ready_ns == 0 || now_ns < poller->ready_ns;
    const int64_t gap_ns = wanted_ns != 0 || is_leading_in ? HURRIED_GAP_NS : poller->interval_ns;
    struct jm_reading sleep;
    if (jm_slept(&poller->sleep, now_ns, &sleep)) {
        pass_on(poller, &sleep, false);
    }
    if (wanted_ns > poller->wanted_ns) {
        plan_for(poller, wanted_ns, now_ns);
    }
    poller->has_failed = false;
    bool answered = now_ns >= poller->counter_due_ns && poll_counter(poller, gap_ns);
    /* Slow side reads would blur the date of a step that is being polled for. */
    const bool is_bracketing = answered && poller->steps.was_still &&
                               poller->counter_due_ns - now_ns < HURRIED_GAP_NS &&
                               now_ns - poller->power_due_ns < USUAL_GAP_NS;
    if (!is_bracketing) {
        answered |= poll_power(poller, now_ns, gap_ns);
        answered |= now_ns >= poller->anchor_due_ns && poll_anchor(poller, now_ns);
        poll_health(poller, now_ns, gap_ns);
    }
    if (!answered && poller->has_failed) {
        pass_on(
            poller,
            &(struct jm_reading){.kind = JM_READING_FAILURE, .asked_ns = now_ns, .answered_ns = jm_now_ns()},
            true);
    }
    poller->has_answered |= answered;
    poller->ready_ns = poller->ready_ns != 0 ? poller->ready_ns : ready_ns(poller, jm_now_ns());
    return is_bracketing ? poller->counter_due_ns : next_due_ns(poller, now_ns, gap_ns);
}
