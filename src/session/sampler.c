#include "base/units.h"
#include "platform/clock.h"
#include "session/sampler_private.h"

/* A card's first use may wait 2 s for another process's test, and then lead in. */
static const int64_t LONGEST_START_NS = 4 * JM_S;
static const int64_t DISPENSABLE_START_NS = 100 * JM_MS;
static const int64_t LONGEST_STOP_NS = 250 * JM_MS;
static const int64_t HUNG_NS = 1500 * JM_MS;

struct jm_sampler *jm_sampler_new(int64_t interval_ns, bool examines) {
    struct jm_sampler *sampler = calloc(1, sizeof *sampler);
    if (sampler != NULL) {
        sampler->interval_ns = interval_ns;
        sampler->examines = examines;
        jm_monitor_init(&sampler->news);
        jm_monitor_init(&sampler->orders);
        jm_monitor_init(&sampler->fast_lock);
        jm_monitor_init(&sampler->coarse_lock);
    }
    return sampler;
}

static void unlock_and_free_if_unused(struct jm_sampler *sampler) {
    const bool is_unused = sampler->is_released && sampler->threads == 0;
    jm_wake_all(&sampler->news);
    jm_unlock(&sampler->news);
    if (is_unused) {
        jm_monitor_destroy(&sampler->news);
        jm_monitor_destroy(&sampler->orders);
        jm_monitor_destroy(&sampler->fast_lock);
        jm_monitor_destroy(&sampler->coarse_lock);
        jm_array_free(&sampler->coarse_meters);
        jm_array_free(&sampler->readings);
        jm_array_free(&sampler->meters);
        jm_array_free(&sampler->fast_meters);
        free(sampler);
    }
}

bool jm_sampler_start_thread(struct jm_sampler *sampler, void *(*run)(void *), void *argument) {
    jm_lock(&sampler->news);
    const bool started = jm_thread_start(run, argument);
    sampler->threads += started;
    jm_unlock(&sampler->news);
    return started;
}

void jm_sampler_thread_ends(struct jm_sampler *sampler) {
    jm_lock(&sampler->news);
    sampler->threads--;
    unlock_and_free_if_unused(sampler);
}

bool jm_sampler_add(struct jm_sampler *sampler, struct jm_meter *meter) {
    jm_lock(&sampler->news);
    const size_t number = sampler->meters.count;
    const struct jm_sampled_meter sampled = {.heard_ns = jm_now_ns(),
                                             .is_own = meter->info.counted,
                                             .is_dispensable = meter->info.covers == JM_COVERS_MACHINE &&
                                                               meter->ops->read_counter == NULL};
    const bool stored = jm_array_push(&sampler->meters, sampled);
    jm_unlock(&sampler->news);
    if (!stored) {
        meter->ops->close(meter);
        return false;
    }
    if (meter->info.facts.coarse_uj > 0 && meter->info.facts.fast_period_ns > 0) {
        return jm_sampler_add_coarse(sampler, meter, number);
    }
    return meter->info.facts.fast_period_ns > 0 ? jm_sampler_add_fast(sampler, meter, number)
                                                : jm_sampler_add_card(sampler, meter, number);
}

void jm_sampler_post(struct jm_sampler *sampler, size_t meter, const struct jm_reading *reading,
                     bool is_news) {
    jm_lock(&sampler->news);
    /* Without memory, it is as if the read had failed. */
    if (jm_array_push(&sampler->readings, (struct jm_metered_reading){meter, *reading}) && is_news) {
        sampler->news_count++;
        jm_wake_all(&sampler->news);
    }
    jm_unlock(&sampler->news);
}

void jm_sampler_await_orders(struct jm_sampler *sampler, struct jm_orders *orders, int64_t until_ns) {
    jm_lock(&sampler->orders);
    while (sampler->order_count == orders->count && jm_wait_until(&sampler->orders, until_ns)) {
    }
    *orders =
        (struct jm_orders){sampler->order_count, sampler->hurried_by > 0 ? sampler->wanted_ns : 0,
                           sampler->is_stopping, sampler->ordered_interval_ns, sampler->ordered_health_ns};
    jm_unlock(&sampler->orders);
}

/* 0 while some meter has yet to say. */
static int64_t all_ready_ns(const struct jm_sampler *sampler, bool skip_unready) {
    int64_t ready_ns = 1;
    for (size_t i = 0; i < sampler->meters.count; i++) {
        if (sampler->meters.at[i].ready_ns == 0 && !skip_unready) {
            return 0;
        }
        ready_ns = jm_max_ns(ready_ns, sampler->meters.at[i].ready_ns);
    }
    return ready_ns;
}

static int64_t patience_ns(const struct jm_sampler *sampler) {
    bool has_other = false;
    bool is_pending = false;
    for (size_t i = 0; i < sampler->meters.count; i++) {
        const struct jm_sampled_meter *meter = &sampler->meters.at[i];
        if (!meter->is_dispensable && meter->ready_ns == 0) {
            return LONGEST_START_NS;
        }
        is_pending |= meter->ready_ns == 0 && meter->report.failure[0] == '\0';
        has_other |= meter->is_own && meter->report.has_answered;
    }
    if (!has_other) {
        return LONGEST_START_NS;
    }
    return is_pending ? DISPENSABLE_START_NS : 0;
}

void jm_sampler_lead_in(struct jm_sampler *sampler) {
    const int64_t start_ns = jm_now_ns();
    jm_lock(&sampler->news);
    while (all_ready_ns(sampler, false) == 0 &&
           jm_wait_until(&sampler->news, start_ns + patience_ns(sampler))) {
    }
    const int64_t ready_ns = all_ready_ns(sampler, true);
    jm_unlock(&sampler->news);
    if (ready_ns > jm_now_ns()) {
        jm_sleep_until(ready_ns);
    }
}

struct jm_meter_report jm_sampler_report(struct jm_sampler *sampler, size_t meter) {
    jm_lock(&sampler->news);
    const struct jm_meter_report report = sampler->meters.at[meter].report;
    jm_unlock(&sampler->news);
    return report;
}

uint64_t jm_sampler_collect(struct jm_sampler *sampler, jm_readings *readings) {
    jm_lock(&sampler->news);
    const jm_readings collected = sampler->readings;
    sampler->readings = *readings;
    sampler->readings.count = 0;
    const uint64_t news_count = sampler->news_count;
    jm_unlock(&sampler->news);
    *readings = collected;
    return news_count;
}

static void give_orders(struct jm_sampler *sampler, int more_hurry, int64_t wanted_ns, bool stop) {
    jm_lock(&sampler->orders);
    sampler->hurried_by += more_hurry;
    sampler->wanted_ns = jm_max_ns(sampler->wanted_ns, wanted_ns);
    sampler->is_stopping |= stop;
    if (more_hurry >= 0) {
        sampler->order_count++;
        jm_wake_all(&sampler->orders);
    }
    jm_unlock(&sampler->orders);
}

void jm_sampler_hurry(struct jm_sampler *sampler, int64_t wanted_ns) {
    give_orders(sampler, 1, wanted_ns, false);
}

void jm_sampler_relax(struct jm_sampler *sampler) {
    give_orders(sampler, -1, 0, false);
}

void jm_sampler_set_interval(struct jm_sampler *sampler, int64_t interval_ns) {
    jm_lock(&sampler->orders);
    sampler->ordered_interval_ns = interval_ns;
    jm_unlock(&sampler->orders);
    give_orders(sampler, 0, 0, false);
}

void jm_sampler_aim_health(struct jm_sampler *sampler, int64_t at_ns) {
    jm_lock(&sampler->orders);
    sampler->ordered_health_ns = at_ns;
    jm_unlock(&sampler->orders);
    give_orders(sampler, 0, 0, false);
}

static bool is_hung(const struct jm_sampled_meter *meter) {
    return jm_now_ns() - meter->heard_ns > HUNG_NS;
}

bool jm_sampler_owes_anchor(struct jm_sampler *sampler, int64_t wanted_ns) {
    bool owes = false;
    jm_lock(&sampler->news);
    for (size_t i = 0; i < sampler->meters.count; i++) {
        const struct jm_sampled_meter *meter = &sampler->meters.at[i];
        owes |= meter->served_ns < wanted_ns && !meter->is_dispensable && !is_hung(meter);
    }
    jm_unlock(&sampler->news);
    return owes;
}

void jm_sampler_await_news(struct jm_sampler *sampler, uint64_t news_count, int64_t until_ns) {
    jm_lock(&sampler->news);
    while (sampler->news_count == news_count && jm_wait_until(&sampler->news, until_ns)) {
    }
    jm_unlock(&sampler->news);
}

void jm_sampler_stop(struct jm_sampler *sampler) {
    give_orders(sampler, 0, 0, true);
    const int64_t limit_ns = jm_now_ns() + LONGEST_STOP_NS;
    jm_lock(&sampler->news);
    while (sampler->threads > 0 && jm_wait_until(&sampler->news, limit_ns)) {
    }
    jm_unlock(&sampler->news);
}

void jm_sampler_release(struct jm_sampler *sampler) {
    if (sampler != NULL) {
        give_orders(sampler, 0, 0, true);
        jm_lock(&sampler->news);
        sampler->is_released = true;
        unlock_and_free_if_unused(sampler);
    }
}
