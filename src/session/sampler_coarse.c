/* The coarse counters: one thread for all of them. No mark reads them, and they date their own readings. */
#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "session/sampler_private.h"

/* The power before the first mark must be seen alone. */
enum { LEAD_IN_PERIODS = 3 };

static void report(struct jm_sampler *sampler, const struct jm_fast_meter *coarse,
                   const struct jm_dated *dated, bool has_failed) {
    const int64_t period_ns = coarse->meter->info.facts.fast_period_ns;
    jm_lock(&sampler->news);
    struct jm_sampled_meter *meter = &sampler->meters.at[coarse->number];
    meter->report.has_answered |= dated->count > 0;
    meter->report.fast_period_ns = period_ns;
    if (has_failed) {
        jm_copy_text(meter->report.failure, sizeof meter->report.failure, coarse->meter->failure);
    }
    if (meter->ready_ns == 0 && (has_failed || dated->count > 0)) {
        meter->ready_ns = has_failed ? 1 : dated->at[0].at_ns + LEAD_IN_PERIODS * period_ns;
        jm_wake_all(&sampler->news);
    }
    jm_unlock(&sampler->news);
}

/* Returns when to ask again. */
static int64_t collect(struct jm_sampler *sampler, const struct jm_fast_meter *coarse, int64_t gap_ns) {
    struct jm_dated dated;
    dated.count = 0;
    const int64_t asked_ns = jm_now_ns();
    const bool has_failed = coarse->meter->ops->read_dated(coarse->meter, gap_ns, &dated) != JM_READ_OK;
    report(sampler, coarse, &dated, has_failed);
    if (has_failed) {
        const struct jm_reading failure = {JM_READING_FAILURE, asked_ns, jm_now_ns(), .energy_uj = 0};
        jm_sampler_post(sampler, coarse->number, &failure, true);
    }
    for (size_t i = 0; i < dated.count; i++) {
        const struct jm_reading reading = {JM_READING_COUNTER, dated.at[i].at_ns, dated.at[i].at_ns,
                                           .energy_uj = dated.at[i].energy_uj};
        jm_sampler_post(sampler, coarse->number, &reading, i + 1 == dated.count);
    }
    return dated.due_ns;
}

static void *watch_coarse_meters(void *argument) {
    struct jm_sampler *sampler = argument;
    struct jm_sleep_watch sleep_watch = {0};
    for (struct jm_orders orders = {0}; !orders.is_stopping;) {
        int64_t due_ns = JM_NEVER;
        struct jm_reading sleep;
        const bool slept = jm_slept(&sleep_watch, jm_now_ns(), &sleep);
        jm_lock(&sampler->coarse_lock);
        for (size_t i = 0; i < sampler->coarse_meters.count; i++) {
            const struct jm_fast_meter *coarse = &sampler->coarse_meters.at[i];
            if (slept) {
                jm_sampler_post(sampler, coarse->number, &sleep, false);
            }
            due_ns =
                jm_min_ns(due_ns, collect(sampler, coarse, orders.wanted_ns != 0 ? 0 : sampler->interval_ns));
        }
        jm_unlock(&sampler->coarse_lock);
        jm_sampler_await_orders(sampler, &orders, due_ns);
    }
    jm_lock(&sampler->coarse_lock);
    for (; sampler->coarse_meters.count > 0; sampler->coarse_meters.count--) {
        struct jm_meter *meter = jm_array_last(&sampler->coarse_meters)->meter;
        meter->ops->close(meter);
    }
    jm_unlock(&sampler->coarse_lock);
    jm_sampler_thread_ends(sampler);
    return NULL;
}

bool jm_sampler_add_coarse(struct jm_sampler *sampler, struct jm_meter *meter, size_t number) {
    jm_lock(&sampler->news);
    sampler->meters.at[number].served_ns = JM_NEVER;
    jm_unlock(&sampler->news);

    jm_lock(&sampler->coarse_lock);
    const size_t count = sampler->coarse_meters.count;
    const bool added = jm_array_reserve(&sampler->coarse_meters, count + 1) &&
                       (count > 0 || jm_sampler_start_thread(sampler, watch_coarse_meters, sampler));
    if (added) {
        sampler->coarse_meters.at[sampler->coarse_meters.count++] =
            (struct jm_fast_meter){.meter = meter, .number = number};
        collect(sampler, jm_array_last(&sampler->coarse_meters), 0);
    } else {
        meter->ops->close(meter);
    }
    jm_unlock(&sampler->coarse_lock);
    return added;
}
