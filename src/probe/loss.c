/* Holds a counter that is read often against the same counter left alone, before and after. */
#include <math.h>

#include "platform/clock.h"
#include "probe/probe.h"

static const int64_t KERNEL_NS = 500 * JM_MS;
static const int64_t WARM_UP_NS = JM_S;
static const double READ_GAP_S = 0.1, LONGEST_PERIOD_S = 0.26;
enum { QUIET_GAPS = 15, READ_GAPS = 30 };

struct schedule {
    struct jm_meter *card;
    int64_t origin_ns; /* an update */
    double period_s, gap_s;
    bool has_steps;
};

struct total {
    double at_s, energy_j; /* NAN if the read failed, or may have seen another step than was meant */
};

/* Reads away from the updates, so that it is known how many steps lie between two reads, and at changing
 * phases, since the loss depends on the phase. */
static struct total read_at(const struct schedule *schedule, int gap) {
    const double phase = 0.2 + 0.6 * fmod(gap * 0.6180339887, 1);
    jm_sleep_until(schedule->origin_ns + jm_nanoseconds(gap * schedule->gap_s + phase * schedule->period_s));
    const double asked_s = jm_seconds(jm_now_ns() - schedule->origin_ns);
    uint64_t energy_uj = 0;
    const bool answered = schedule->card->ops->read_counter(schedule->card, &energy_uj) == JM_READ_OK;
    const double answered_s = jm_seconds(jm_now_ns() - schedule->origin_ns);
    const double energy_j = answered ? (double)energy_uj / 1e6 : NAN;
    if (!schedule->has_steps) {
        return (struct total){(asked_s + answered_s) / 2, energy_j};
    }
    const double step = floor(asked_s / schedule->period_s - 0.05);
    const bool is_clear = step == floor(answered_s / schedule->period_s + 0.05);
    return (struct total){step * schedule->period_s, is_clear ? energy_j : NAN};
}

/* A busy host may wake late, and then the next gap serves. */
static struct total read_clearly(const struct schedule *schedule, int *gap) {
    struct total total = read_at(schedule, *gap);
    for (int again = 0; again < 2 && isnan(total.energy_j); again++) {
        total = read_at(schedule, ++*gap);
    }
    return total;
}

static double rate_w(struct total from, struct total to) {
    return (to.energy_j - from.energy_j) / (to.at_s - from.at_s);
}

static struct probe_loss compare_rates(const struct schedule *schedule) {
    int gap = 0;
    const struct total start = read_clearly(schedule, &gap);
    gap += QUIET_GAPS;
    const struct total reading = read_clearly(schedule, &gap);
    for (int read = 1; read < READ_GAPS; read++) {
        read_at(schedule, ++gap);
    }
    gap++;
    const struct total resting = read_clearly(schedule, &gap);
    gap += QUIET_GAPS;
    const struct total end = read_clearly(schedule, &gap);

    const double before_w = rate_w(start, reading), after_w = rate_w(resting, end);
    const double kept = rate_w(reading, resting) / ((before_w + after_w) / 2);
    /* The quiet stretches lose to one read each. */
    const double per_read_s = schedule->gap_s * (1 - kept) / (1 - kept / QUIET_GAPS);
    const double unsteady = fabs(before_w - after_w) / (before_w + after_w);
    const double err_s = hypot(schedule->gap_s * hypot(unsteady, 0.005), per_read_s / 5);
    const bool is_sound = before_w > 0 && after_w > 0 && isfinite(per_read_s) && unsteady < 0.05;
    return is_sound ? (struct probe_loss){per_read_s, err_s} : (struct probe_loss){NAN, NAN};
}

jm_status probe_measure_loss(struct jm_meter *card, struct probe_load *load,
                             const struct probe_response *counter, struct probe_loss *loss) {
    *loss = (struct probe_loss){NAN, NAN};
    if (counter->period_s > LONGEST_PERIOD_S) {
        return JM_OK;
    }
    struct schedule schedule = {card, jm_now_ns() + WARM_UP_NS, READ_GAP_S, READ_GAP_S,
                                !isnan(counter->period_s)};
    if (schedule.has_steps) {
        const double steps = ceil(jm_seconds(schedule.origin_ns - counter->step_ns) / counter->period_s);
        schedule.origin_ns = counter->step_ns + jm_nanoseconds(steps * counter->period_s);
        schedule.period_s = counter->period_s;
        schedule.gap_s = fmax(round(READ_GAP_S / counter->period_s), 1) * counter->period_s;
    }
    const int64_t end_ns =
        schedule.origin_ns + jm_nanoseconds((2 * QUIET_GAPS + READ_GAPS + 9) * schedule.gap_s);
    for (int64_t queued_ns = jm_now_ns(); queued_ns < end_ns; queued_ns += KERNEL_NS) {
        const jm_status status = load->start(load, KERNEL_NS);
        if (status != JM_OK) {
            return status;
        }
    }
    *loss = compare_rates(&schedule);
    return load->finish(load);
}
