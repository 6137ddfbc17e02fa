#include "call.h"

#include "base/units.h"

static const int harmful_kinds = KIND(CALL_ENERGY) | KIND(CALL_INSTANT);
static const int slice_kinds = KIND(CALL_HANDLE) | KIND(CALL_IDENTITY);
static const int64_t hang_check_ns = 10 * JM_MS;

enum { HANDLES_PER_CARD = MAX_MIG_SLICES + 1 };

struct gpu {
    char unused;
};

static struct gpu handles[MAX_GPUS * HANDLES_PER_CARD];

struct gpu *handle_of(int index, int slice) {
    return &handles[index * HANDLES_PER_CARD + slice];
}

static void sleep_unlocked(struct card *card, int64_t duration_ns) {
    const int64_t until_ns = card->state->now_ns + duration_ns;
    card_unlock(card);
    sim_sleep_until(until_ns);
    card_lock(card);
}

static void count(struct state *state, int kinds) {
    for (int kind = 0; kind < CALL_KINDS; kind++) {
        state->calls[kind] += kinds >> kind & 1;
    }
    state->all_calls += kinds != KIND(CALL_INIT);
}

static void hang(const struct call *call, int kinds) {
    struct state *state = call->card->state;
    const int64_t until_ns = state->config.hang_ns > 0 ? state->now_ns + state->config.hang_ns : JM_NEVER;
    state->hanging_calls++;
    while (state->config.hang_kinds & kinds && state->now_ns < until_ns && !call->sim->closed) {
        sleep_unlocked(call->card, jm_min_ns(hang_check_ns, until_ns - state->now_ns));
    }
    state->hanging_calls--;
}

static int fault(const struct call *call, int kinds) {
    struct config *config = call->card->config;
    if (kinds == KIND(CALL_INIT)) {
        return config->init_status;
    }
    if (config->lost) {
        return NVML_GPU_IS_LOST;
    }
    if (config->no_permission) {
        return NVML_NO_PERMISSION;
    }
    const int error = config->error;
    if (error && config->error_kinds & kinds) {
        if (config->error_count > 0 && --config->error_count == 0) {
            config->error = NVML_SUCCESS;
        }
        return error;
    }
    if (call->slice > 0 && !(kinds & (slice_kinds | KIND(CALL_PROCESSES)))) {
        return NVML_INVALID_ARGUMENT;
    }
    return config->unsupported_kinds & kinds ? NVML_NOT_SUPPORTED : NVML_SUCCESS;
}

/* The card is read part of the way through the call. */
static void wait_for_answer(struct call *call, int kinds) {
    struct card *card = call->card;
    const struct config *config = card->config;
    const bool harmful = kinds & harmful_kinds;
    const double chance = 2 * random_share(card->state->seed, LATENCY, card->state->all_calls) - 1;
    const double latency_ns = (double)(harmful ? config->latency_ns : config->other_latency_ns) *
                              (1 + config->latency_spread * chance);
    const int64_t before_ns = harmful ? (int64_t)(latency_ns * config->latency_before) : 0;
    const int64_t wait_ns = harmful ? counter_wait_ns(card) : 0;
    call->latency_after_ns = (int64_t)latency_ns - before_ns;
    if (wait_ns + before_ns > 0) {
        sleep_unlocked(card, wait_ns + before_ns);
    }
    if (harmful) {
        counter_touch(card);
    }
}

bool call_admit(struct call *call, const struct gpu *gpu, int kinds, bool arguments_valid) {
    *call = (struct call){.sim = machine_entered() ? machine_acquire() : NULL};
    if (!call->sim) {
        return call_allowed(call, NVML_UNINITIALIZED);
    }
    const uintptr_t number = (uintptr_t)gpu - (uintptr_t)handles;
    const int cards = kinds == KIND(CALL_INIT) ? 1 : call->sim->shared->gpus;
    if (!arguments_valid || number / HANDLES_PER_CARD >= (uintptr_t)cards) {
        return call_allowed(call, NVML_INVALID_ARGUMENT);
    }
    call->index = (int)(number / HANDLES_PER_CARD);
    call->slice = (int)(number % HANDLES_PER_CARD);
    call->card = &call->sim->cards[call->index];
    card_lock(call->card);
    count(call->card->state, kinds);
    hang(call, kinds);
    if (!call_allowed(call, fault(call, kinds))) {
        return false;
    }
    if (!(kinds & (slice_kinds | KIND(CALL_INIT)))) {
        wait_for_answer(call, kinds);
    }
    return true;
}

int call_end(struct call *call) {
    if (call->card) {
        card_unlock(call->card);
    }
    machine_release(call->sim);
    if (call->latency_after_ns > 0) {
        sim_sleep_until(sim_now_ns() + call->latency_after_ns);
    }
    return call->status;
}
