/* The fast counters: one thread for all of them, and reads at marks. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "session/sampler_private.h"

static const int64_t LEAST_MARK_GAP_NS = JM_MS; /* they do not move faster */
static const int64_t HURRIED_GAP_NS = 3 * JM_MS;
static const int64_t LEAST_GAP_NS = 2 * JM_MS;
static const int64_t LONGEST_GAP_NS = JM_S;
enum { MOST_FAST_METERS = 128, MOST_ATTEMPTS = 16, CLOSE_READS = 40 };

/* A failure may be a matter of microseconds, and the next chance a whole interval away. */
static bool read_counter(struct jm_meter *meter, uint64_t *energy_uj, int attempts) {
    while (meter->ops->read_counter(meter, energy_uj) != JM_READ_OK) {
        if (--attempts == 0) {
            return false;
        }
        jm_sleep_until(jm_now_ns() + 200 * JM_US);
    }
    return true;
}

static void report(struct jm_sampler *sampler, const struct jm_fast_meter *fast, bool answered) {
    jm_lock(&sampler->news);
    struct jm_meter_report *report = &sampler->meters.at[fast->number].report;
    report->has_answered |= answered;
    if (!answered) {
        jm_copy_text(report->failure, sizeof report->failure, fast->meter->failure);
    }
    jm_unlock(&sampler->news);
}

/* With the fast lock held. */
static int64_t read_from(struct jm_sampler *sampler, size_t first, int64_t at_ns) {
    struct jm_reading readings[MOST_FAST_METERS];
    const size_t count = sampler->fast_meters.count;
    for (size_t i = first; i < count; i++) {
        struct jm_fast_meter *fast = &sampler->fast_meters.at[i];
        const bool answered =
            read_counter(fast->meter, &readings[i].energy_uj, fast->is_failing ? 1 : MOST_ATTEMPTS);
        fast->is_failing = !answered;
        readings[i].kind = answered ? JM_READING_COUNTER : JM_READING_FAILURE;
        report(sampler, fast, answered);
    }
    at_ns = jm_max_ns(at_ns != 0 ? at_ns : jm_now_ns(), sampler->fast_read_ns);
    sampler->fast_read_ns = at_ns;
    struct jm_reading sleep;
    const bool slept = jm_slept(&sampler->fast_sleep, at_ns, &sleep);
    for (size_t i = first; i < count; i++) {
        if (slept) {
            jm_sampler_post(sampler, sampler->fast_meters.at[i].number, &sleep, false);
        }
        readings[i].asked_ns = readings[i].answered_ns = at_ns;
        jm_sampler_post(sampler, sampler->fast_meters.at[i].number, &readings[i], i + 1 == count);
    }
    return at_ns;
}

int64_t jm_sampler_read_at_mark(struct jm_sampler *sampler, int64_t at_ns, bool forced) {
    if (!atomic_load_explicit(&sampler->has_fast_meters, memory_order_relaxed)) {
        return 0;
    }
    const int64_t since_ns = (at_ns != 0 ? at_ns : jm_now_ns()) - atomic_load(&sampler->mark_read_ns);
    if ((since_ns < LEAST_MARK_GAP_NS && !forced) || !jm_try_lock(&sampler->fast_lock)) {
        return 0;
    }
    at_ns = read_from(sampler, 0, at_ns);
    atomic_store(&sampler->mark_read_ns, at_ns);
    jm_unlock(&sampler->fast_lock);
    return at_ns;
}

/* Short enough, whatever the interval, that no counter can come full circle. */
static int64_t gap_ns(const struct jm_sampler *sampler) {
    int64_t gap = jm_min_ns(sampler->interval_ns, LONGEST_GAP_NS);
    for (size_t i = 0; i < sampler->fast_meters.count; i++) {
        const struct jm_sensor_facts *facts = &sampler->fast_meters.at[i].meter->info.facts;
        gap =
            facts->wrap_uj > 0
                ? jm_min_ns(gap, jm_nanoseconds(fmin((double)facts->wrap_uj / 1e6 / facts->ceiling_w / 2, 1)))
                : gap;
    }
    return jm_max_ns(gap, LEAST_GAP_NS);
}

static void *watch_fast_meters(void *argument) {
    struct jm_sampler *sampler = argument;
    struct jm_orders orders = {0};
    for (uint64_t reads = 0; !orders.is_stopping; reads++) {
        jm_lock(&sampler->fast_lock);
        const int64_t read_ns = reads == 0 ? sampler->fast_read_ns : read_from(sampler, 0, 0);
        /* The first reads come close together, to show how often the counters really move. */
        const bool is_close =
            orders.wanted_ns != 0 ||
            (reads < CLOSE_READS && sampler->fast_meters.at[0].meter->info.facts.model_error == 0);
        const int64_t due_ns = read_ns + jm_min_ns(gap_ns(sampler), is_close ? HURRIED_GAP_NS : JM_NEVER);
        jm_unlock(&sampler->fast_lock);
        jm_sampler_await_orders(sampler, &orders, due_ns);
    }
    jm_lock(&sampler->fast_lock);
    for (; sampler->fast_meters.count > 0; sampler->fast_meters.count--) {
        struct jm_meter *meter = jm_array_last(&sampler->fast_meters)->meter;
        meter->ops->close(meter);
    }
    jm_unlock(&sampler->fast_lock);
    jm_sampler_thread_ends(sampler);
    return NULL;
}

/* The mean time between changes; 0 if it does not move. */
static int64_t measure_period_ns(struct jm_meter *meter) {
    const int64_t limit_ns = jm_now_ns() + 250 * JM_MS;
    uint64_t before_uj = 0;
    int64_t first_ns = 0;
    int64_t last_ns = 0;
    int changes = -1;
    while (changes < 21 && jm_now_ns() < limit_ns) {
        uint64_t energy_uj = before_uj;
        if (read_counter(meter, &energy_uj, 1) && (energy_uj != before_uj || changes < 0)) {
            before_uj = energy_uj;
            last_ns = jm_now_ns();
            first_ns = ++changes == 1 ? last_ns : first_ns;
        }
        jm_sleep_until(jm_now_ns() + 100 * JM_US);
    }
    return changes >= 2 ? (last_ns - first_ns) / (changes - 1) : 0;
}

bool jm_sampler_add_fast(struct jm_sampler *sampler, struct jm_meter *meter, size_t number) {
    const int64_t period_ns =
        sampler->examines && meter->info.facts.model_error == 0 ? measure_period_ns(meter) : 0;
    jm_lock(&sampler->news);
    sampler->meters.at[number].ready_ns = 1;
    sampler->meters.at[number].served_ns = JM_NEVER;
    sampler->meters.at[number].report.fast_period_ns = period_ns;
    jm_unlock(&sampler->news);

    jm_lock(&sampler->fast_lock);
    const size_t count = sampler->fast_meters.count;
    const bool added = count < MOST_FAST_METERS && jm_array_reserve(&sampler->fast_meters, count + 1) &&
                       (count > 0 || jm_sampler_start_thread(sampler, watch_fast_meters, sampler));
    if (added) {
        sampler->fast_meters.at[sampler->fast_meters.count++] = (struct jm_fast_meter){meter, number, false};
        atomic_store(&sampler->has_fast_meters, true);
        read_from(sampler, count, 0);
    } else {
        meter->ops->close(meter);
    }
    jm_unlock(&sampler->fast_lock);
    return added;
}
