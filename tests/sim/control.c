/* Loads in, truth out. */
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "machine.h"

struct cards {
    struct card *first, *end;
};

static bool find_cards(struct sim *sim, int device, struct cards *cards) {
    const int cpus = sim->shared->cpus;
    int index = device;
    if (device >= SIM_CPU(0) && device < SIM_CPU(cpus)) {
        index = machine_gpu_cards(sim) + device - SIM_CPU(0);
    } else if (device >= SIM_DRAM(0) && device < SIM_DRAM(cpus)) {
        index = machine_gpu_cards(sim) + cpus + device - SIM_DRAM(0);
    } else if (device < SIM_ALL_GPUS || device >= sim->shared->gpus) {
        fail_with("no device %d: the machine has gpus=%d cpus=%d", device, sim->shared->gpus, cpus);
        return false;
    }
    *cards = device == SIM_ALL_GPUS ? (struct cards){sim->cards, sim->cards + sim->shared->gpus}
                                    : (struct cards){&sim->cards[index], &sim->cards[index + 1]};
    return true;
}

static bool check_watts(double watts) {
    return (watts >= 0 && watts <= 1e6) || fail_with("a load of %g W is not from 0 to 1e6", watts);
}

bool sim_load_for(struct sim *sim, int device, double watts, int64_t duration_ns) {
    struct cards cards;
    if (!find_cards(sim, device, &cards) || !check_watts(watts)) {
        return false;
    }
    for (struct card *card = cards.first; card < cards.end; card++) {
        card_lock(card);
        card_load(card, watts, duration_ns < JM_NEVER ? card->state->now_ns + duration_ns : JM_NEVER);
        card_unlock(card);
    }
    return true;
}

bool sim_load(struct sim *sim, int device, double watts) {
    return sim_load_for(sim, device, watts, JM_NEVER);
}

static bool enqueue(struct card *card, double watts, int64_t instant_ns) {
    const int64_t waiting = card->state->queue_count - card->state->queue_next;
    if (waiting >= LOG_KEPT) {
        return fail_with("%d loads are waiting already: let time pass first", LOG_KEPT);
    }
    if (waiting > 0 && instant_ns < log_get(&card->queue, card->state->queue_count - 1).at_ns) {
        return fail_with("loads must be queued in the order of their instants");
    }
    log_append(&card->queue, (struct entry){.at_ns = instant_ns, .watts = watts});
    return true;
}

bool sim_load_at(struct sim *sim, int device, double watts, int64_t instant_ns) {
    struct cards cards;
    if (!find_cards(sim, device, &cards)) {
        return false;
    }
    bool ok = check_watts(watts);
    for (struct card *card = cards.first; card < cards.end && ok; card++) {
        card_lock(card);
        ok = enqueue(card, watts, instant_ns);
        card_unlock(card);
    }
    return ok;
}

static double sum(struct sim *sim, int device, double (*figure)(const struct card *, const void *),
                  const void *question) {
    struct cards cards;
    if (!find_cards(sim, device, &cards)) {
        return NAN;
    }
    double total = 0;
    for (struct card *card = cards.first; card < cards.end; card++) {
        card_lock(card);
        total += figure(card, question);
        card_unlock(card);
    }
    return total;
}

static double exact_joules_at(const struct card *card, int64_t instant_ns) {
    /* An instant that has been through Unix time may be a little late. */
    if (instant_ns > card->state->now_ns + JM_MS) {
        fail_with("the truth is asked for %g s in the future", jm_seconds(instant_ns - card->state->now_ns));
        return NAN;
    }
    if (instant_ns > card->state->created_ns && log_find(&card->history, instant_ns).at_ns > instant_ns) {
        fail_with("the truth is asked for an instant more than %d changes of power ago", LOG_KEPT);
        return NAN;
    }
    return card_joules_at(card, instant_ns);
}

static double true_joules(const struct card *card, const void *question) {
    const int64_t *span_ns = question;
    return exact_joules_at(card, span_ns[1]) - exact_joules_at(card, span_ns[0]);
}

double sim_true_joules(struct sim *sim, int device, int64_t start_ns, int64_t end_ns) {
    return sum(sim, device, true_joules, (const int64_t[]){start_ns, end_ns});
}

static double shown_joules(const struct card *card, const void *question) {
    (void)question;
    return counter_joules(card);
}

double sim_counter_joules(struct sim *sim, int device) {
    return sum(sim, device, shown_joules, NULL);
}

static double lost_joules(const struct card *card, const void *question) {
    (void)question;
    return card->state->counter.lost_j;
}

double sim_lost_joules(struct sim *sim, int device) {
    return sum(sim, device, lost_joules, NULL);
}

static double calls(const struct card *card, const void *question) {
    if (strcmp(question, "all") == 0) {
        return (double)card->state->all_calls;
    }
    if (strcmp(question, "hanging") == 0) {
        return (double)card->state->hanging_calls;
    }
    int kinds = 0;
    if (!parse_kinds(question, &kinds)) {
        return NAN;
    }
    int64_t count = 0;
    for (int kind = 0; kind < CALL_KINDS; kind++) {
        count += kinds & KIND(kind) ? card->state->calls[kind] : 0;
    }
    return (double)count;
}

int64_t sim_calls(struct sim *sim, int device, const char *kinds) {
    const double count = sum(sim, device, calls, kinds);
    return isnan(count) ? -1 : (int64_t)count;
}

int64_t sim_created_ns(const struct sim *sim) {
    return sim->shared->created_ns;
}

int64_t sim_unix_offset_ns(const struct sim *sim) {
    return sim->shared->unix_offset_ns;
}

void sim_set_unix_offset(struct sim *sim, int64_t offset_ns) {
    sim->shared->unix_offset_ns = offset_ns;
}
