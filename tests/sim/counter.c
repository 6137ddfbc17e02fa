/* The energy counter. The firmware sweeps its sensor several times a step, each time adding the energy since
 * the sensor was last touched. A harmful read touches it and adds nothing. */
#include <math.h>

#include "base/units.h"
#include "card.h"

static int slot_of(int64_t step) {
    return (int)((uint64_t)step % COUNTER_SUMS);
}

/* Sums up to a later step, or within step 0 for a counter that does not step. */
static void sum_to(struct card *card, int64_t step, int64_t instant_ns) {
    struct counter *counter = &card->state->counter;
    const struct sensor *sensor = &card->config->counter;
    const double true_j = card_joules_at(card, instant_ns);
    double seen_j = true_j - counter->true_j;
    if (sensor->window_ns > 0) {
        seen_j =
            card_mean_w(card, instant_ns, sensor->window_ns) * jm_seconds(instant_ns - counter->summed_ns);
    }
    double scale = sensor->gain;
    if (sensor->noise > 0 && step > counter->step) {
        const double spread = sensor->noise / sqrt((double)(step - counter->step));
        scale *= fmax(0, 1 + spread * random_normal(card->state->seed, COUNTER_NOISE, step));
    }
    const double lost_j = fmin(seen_j, counter->losing_j);
    counter->sums_j[slot_of(step)] = counter->sums_j[slot_of(counter->step)] + (seen_j - lost_j) * scale;
    counter->losing_j = sensor->period_ns > 0 ? 0 : counter->losing_j - lost_j;
    counter->step = step;
    counter->summed_ns = instant_ns;
    counter->true_j = true_j;
}

static void step_to(struct card *card, int64_t step) {
    sum_to(card, step, sensor_instant_ns(card, &card->config->counter, step));
}

void counter_advance(struct card *card) {
    const struct sensor *sensor = &card->config->counter;
    const struct counter *counter = &card->state->counter;
    if (sensor->period_ns == 0) {
        sum_to(card, 0, card->state->now_ns - sensor->lag_ns);
        return;
    }
    const int64_t last = sensor_update_at(card, sensor, card->state->now_ns);
    while (counter->step < last) {
        step_to(card, counter->step + 1);
        /* After the first step the power is constant, so a long stretch can go in one sum. */
        if (last - counter->step > INT64_C(8) * COUNTER_SUMS) {
            step_to(card, last - COUNTER_SUMS);
        }
    }
}

static int64_t shown_at_ns(const struct card *card, int64_t step) {
    const struct config *config = card->config;
    const double delay_ns = random_share(card->state->seed, DELAY, step) * (double)config->counter_delay_ns;
    return sensor_instant_ns(card, &config->counter, step) + config->counter.lag_ns + (int64_t)delay_ns;
}

static double shown_sum_j(const struct card *card) {
    int64_t step = card->state->counter.step;
    while (card->config->counter.period_ns > 0 && shown_at_ns(card, step) > card->state->now_ns) {
        step--;
    }
    return card->state->counter.sums_j[slot_of(step)];
}

double counter_joules(const struct card *card) {
    const struct counter *counter = &card->state->counter;
    return card->config->stuck ? counter->stuck_j : shown_sum_j(card) + counter->offset_j;
}

void counter_restart(struct card *card, double joules) {
    const struct sensor *sensor = &card->config->counter;
    const int64_t now_ns = card->state->now_ns;
    struct counter *counter = &card->state->counter;
    *counter = (struct counter){.summed_ns = now_ns - sensor->lag_ns,
                                .touched_ns = -JM_NEVER,
                                .stuck_j = joules,
                                .lost_j = counter->lost_j};
    if (sensor->period_ns > 0) {
        /* Start early, so that the steps which a lag still hides are whole. */
        counter->step = sensor_update_at(card, sensor, now_ns) - COUNTER_SUMS;
        counter->summed_ns = sensor_instant_ns(card, sensor, counter->step);
    }
    counter->true_j = card_joules_at(card, counter->summed_ns);
    counter_advance(card);
    counter->offset_j = joules - shown_sum_j(card);
}

/* A whole number of sweeps fills each step. */
static int64_t last_sweep_ns(const struct card *card) {
    const int64_t now_ns = card->state->now_ns;
    struct sensor steps = card->config->counter;
    if (steps.period_ns == 0) {
        steps = (struct sensor){.period_ns = card->config->sweep_ns, .phase_ns = steps.phase_ns};
    }
    const int64_t step = sensor_update_at(card, &steps, now_ns);
    const int64_t start_ns = sensor_instant_ns(card, &steps, step);
    const int64_t length_ns = sensor_instant_ns(card, &steps, step + 1) - start_ns;
    const int64_t sweeps =
        jm_max_ns(1, (steps.period_ns + card->config->sweep_ns / 2) / card->config->sweep_ns);
    const int64_t sweep = (now_ns - start_ns) * sweeps / length_ns;
    return start_ns + sweep * length_ns / sweeps;
}

void counter_touch(struct card *card) {
    if (!card->config->fragile) {
        return;
    }
    struct counter *counter = &card->state->counter;
    const int64_t now_ns = card->state->now_ns;
    const int64_t since_ns = jm_max_ns(counter->touched_ns, last_sweep_ns(card));
    const double lost_j = card_joules_at(card, now_ns) - card_joules_at(card, since_ns);
    counter->losing_j += lost_j;
    counter->lost_j += lost_j;
    counter->touched_ns = now_ns;
}

int64_t counter_wait_ns(const struct card *card) {
    return jm_max_ns(0, last_sweep_ns(card) + card->config->sweep_wait_ns - card->state->now_ns);
}
