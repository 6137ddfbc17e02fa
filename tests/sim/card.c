#include "card.h"

#include <math.h>

#include "base/units.h"
#include "nvml_api.h"

static const int64_t heat_step_ns = 100 * JM_MS;
static const double settled_c = 0.01;
static const double settled_w = 0.05;
enum { STEPS_PER_DECAY = 16 };

static double joules_after(struct entry entry, int64_t instant_ns) {
    return entry.joules + entry.watts * jm_seconds(instant_ns - entry.at_ns);
}

static struct entry newest(const struct card *card) {
    return log_get(&card->history, card->state->history_count - 1);
}

double card_joules_at(const struct card *card, int64_t instant_ns) {
    const struct state *state = card->state;
    if (instant_ns <= state->created_ns) {
        return state->first_w * jm_seconds(instant_ns - state->created_ns);
    }
    struct entry entry = log_find(&card->history, instant_ns);
    if (entry.at_ns > instant_ns && state->now_ns > entry.at_ns) {
        /* Loads microseconds apart push even a sensor's window out of the history: go by its mean. */
        const double kept_j = joules_after(newest(card), state->now_ns) - entry.joules;
        entry.watts = kept_j / jm_seconds(state->now_ns - entry.at_ns);
    }
    return joules_after(entry, instant_ns);
}

double card_mean_w(const struct card *card, int64_t end_ns, int64_t window_ns) {
    if (window_ns == 0) {
        return log_find(&card->history, end_ns).watts;
    }
    return (card_joules_at(card, end_ns) - card_joules_at(card, end_ns - window_ns)) / jm_seconds(window_ns);
}

/* The history holds the busy time as a total, negated (less one) in entries that begin a busy stretch. */
static int64_t busy_ns_after(struct entry entry, int64_t instant_ns) {
    return entry.busy_ns >= 0 ? entry.busy_ns : -entry.busy_ns - 1 + instant_ns - entry.at_ns;
}

double card_busy_share(const struct card *card) {
    const int64_t now_ns = card->state->now_ns;
    const int64_t start_ns = now_ns - card->config->busy_window_ns;
    const int64_t busy_ns =
        busy_ns_after(newest(card), now_ns) - busy_ns_after(log_find(&card->history, start_ns), start_ns);
    return (double)busy_ns / (double)card->config->busy_window_ns;
}

double card_limit_w(const struct card *card) {
    return card->config->limit_w > 0 ? card->config->limit_w : card->config->default_limit_w;
}

static double steady_c(const struct config *config, double watts) {
    return config->ambient_c + config->heat_c_per_w * watts;
}

static void review_by(struct state *state, int64_t instant_ns) {
    state->review_ns = jm_min_ns(state->review_ns, instant_ns);
}

static double raised_w(struct state *state) {
    const struct config *config = &state->config;
    const int64_t hold_end_ns = state->idle_since_ns + config->raised_hold_ns;
    if (state->now_ns < hold_end_ns) {
        review_by(state, hold_end_ns);
        return config->raised_w;
    }
    if (config->raised_decay_ns < STEPS_PER_DECAY) {
        return 0;
    }
    const int64_t step_ns = config->raised_decay_ns / STEPS_PER_DECAY;
    const int64_t step = (state->now_ns - hold_end_ns) / step_ns;
    const double watts = config->raised_w * exp(-((double)step + 0.5) / STEPS_PER_DECAY);
    if (watts < settled_w) {
        return 0;
    }
    review_by(state, hold_end_ns + (step + 1) * step_ns);
    return watts;
}

/* Power above idle goes with the square of the clock. */
static void cap(struct state *state, double cap_w, unsigned reason) {
    const double idle_w = state->config.idle_w;
    cap_w = fmax(cap_w, idle_w);
    if (state->watts > cap_w) {
        state->clock_mhz *= sqrt((cap_w - idle_w) / (state->watts - idle_w));
        state->clock_mhz = fmax(state->clock_mhz, state->config.idle_clock_mhz);
        state->watts = cap_w;
        state->reasons |= reason;
    }
}

static void run_load(struct card *card, double leak_w) {
    struct state *state = card->state;
    const struct config *config = card->config;
    state->watts = state->load_w;
    state->clock_mhz = config->max_clock_mhz;
    state->reasons = 0;
    if (config->locked_mhz > 0 && config->locked_mhz < config->max_clock_mhz) {
        const double speed = (double)config->locked_mhz / config->max_clock_mhz;
        cap(state, config->idle_w + (state->load_w - config->idle_w) * speed * speed, REASON_CLOCK_SETTING);
        state->clock_mhz = config->locked_mhz;
    }
    state->watts += leak_w;
    cap(state, card_limit_w(card), REASON_POWER_CAP);
    if (config->heat_c_per_w > 0 && state->temperature_c >= config->throttle_c - settled_c) {
        cap(state, (config->throttle_c - config->ambient_c) / config->heat_c_per_w, REASON_THERMAL);
    }
}

static void record(struct card *card) {
    struct state *state = card->state;
    const struct entry last = newest(card);
    const bool busy = state->load_w > 0;
    if (last.watts != state->watts || busy != (last.busy_ns < 0)) {
        const int64_t busy_ns = busy_ns_after(last, state->now_ns);
        log_append(&card->history, (struct entry){.at_ns = state->now_ns,
                                                  .watts = state->watts,
                                                  .joules = joules_after(last, state->now_ns),
                                                  .busy_ns = busy ? -busy_ns - 1 : busy_ns});
    }
}

/* Decides the power from now on, and when to decide again. */
static void review(struct card *card) {
    struct state *state = card->state;
    const struct config *config = card->config;
    const double leak_w =
        config->leak_w_per_c * fmax(0, state->temperature_c - steady_c(config, config->idle_w));
    state->review_ns = JM_NEVER;
    if (state->load_w > 0) {
        run_load(card, leak_w);
    } else {
        state->watts = config->idle_w + raised_w(state) + leak_w;
        state->clock_mhz = config->locked_mhz > 0 ? config->locked_mhz : config->idle_clock_mhz;
        state->reasons = REASON_IDLE;
    }
    const double target_c = steady_c(config, state->watts);
    const bool heat_matters = config->leak_w_per_c > 0 || target_c > config->throttle_c;
    if (heat_matters && fabs(target_c - state->temperature_c) > settled_c) {
        review_by(state, state->now_ns + heat_step_ns);
    }
    record(card);
}

/* The power must be constant up to that instant. */
static void move_to(struct card *card, int64_t instant_ns) {
    struct state *state = card->state;
    const int64_t passed_ns = instant_ns - state->now_ns;
    if (passed_ns <= 0) {
        return;
    }
    const double target_c = steady_c(card->config, state->watts);
    state->temperature_c = target_c + (state->temperature_c - target_c) *
                                          exp(-(double)passed_ns / (double)card->config->heat_ns);
    state->capped_ns += state->reasons & REASON_POWER_CAP ? passed_ns : 0;
    state->hot_ns += state->reasons & REASON_THERMAL ? passed_ns : 0;
    state->now_ns = instant_ns;
    counter_advance(card);
}

void card_load(struct card *card, double watts, int64_t until_ns) {
    struct state *state = card->state;
    if (state->load_w > 0) {
        state->idle_since_ns = state->now_ns;
    }
    state->load_w = watts;
    state->load_until_ns = until_ns;
    review(card);
}

void card_advance(struct card *card, int64_t now_ns) {
    struct state *state = card->state;
    for (;;) {
        const struct entry queued = state->queue_next < state->queue_count
                                        ? log_get(&card->queue, state->queue_next)
                                        : (struct entry){.at_ns = JM_NEVER};
        const int64_t next_ns = jm_min_ns(queued.at_ns, jm_min_ns(state->load_until_ns, state->review_ns));
        if (next_ns > now_ns) {
            break;
        }
        move_to(card, next_ns);
        if (next_ns == queued.at_ns) {
            state->queue_next++;
            card_load(card, queued.watts, JM_NEVER);
        } else if (next_ns == state->load_until_ns) {
            card_load(card, 0, JM_NEVER);
        } else {
            review(card);
        }
        if (state->history_count - card->shared->saved.history_count >= LOG_BLOCK) {
            card_commit(card);
        }
    }
    move_to(card, now_ns);
}

static bool same_steps(const struct sensor *a, const struct sensor *b) {
    return a->period_ns == b->period_ns && a->phase_ns == b->phase_ns && a->jitter_ns == b->jitter_ns &&
           a->lag_ns == b->lag_ns;
}

void card_configure(struct card *card, const struct config *config) {
    const bool given = config->reset || !isnan(config->counter_j);
    const bool restart = given || config->stuck != card->config->stuck ||
                         !same_steps(&config->counter, &card->config->counter);
    const double given_j = isnan(config->counter_j) ? 0 : config->counter_j;
    const double joules = given ? given_j : counter_joules(card);
    *card->config = *config;
    card->config->reset = 0;
    card->config->counter_j = NAN;
    if (restart) {
        counter_restart(card, joules);
    }
    review(card);
}

void card_start(struct card *card, const struct config *config, uint64_t seed, int64_t now_ns) {
    *card->state = (struct state){.seed = seed,
                                  .created_ns = now_ns,
                                  .now_ns = now_ns,
                                  .first_w = config->idle_w,
                                  .temperature_c = steady_c(config, config->idle_w),
                                  .load_until_ns = JM_NEVER,
                                  .idle_since_ns = -JM_NEVER};
    log_append(&card->history, (struct entry){.at_ns = now_ns, .watts = config->idle_w});
    card_configure(card, config);
}
