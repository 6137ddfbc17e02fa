#include "virtual/trials.h"

#include <math.h>

#include "stats/quantile.h"
#include "virtual/probing.h"

void score_add(struct score *score, struct rig_figure figure, double true_j, double plain_j) {
    if (score->count < MOST_TRIALS) {
        score->errors[score->count] = fabs(figure.energy_j / true_j - 1);
        score->plain_errors[score->count] = fabs(plain_j / true_j - 1);
        score->bars[score->count++] = figure.err_j / true_j;
        score->inside += fabs(figure.energy_j - true_j) <= figure.err_j;
        score->warned += figure.warnings[0] != '\0';
    }
}

double score_mean(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum / (double)count;
}

double score_median(double *values, size_t count) {
    return jm_spread_of(values, count).median;
}

double score_inside(const struct score *score) {
    return (double)score->inside / (double)score->count;
}

/* Opens a session as the second one on this card, after the first has tested it. */
static struct rig *open_known_card(const char *machine, unsigned seed, bool is_probed) {
    rig_forget_cards();
    if (is_probed) {
        json_decref(probing_run(machine, ~seed, 250));
    }
    struct rig *rig = rig_new(seed, machine);
    const struct jm_meter_request request = {.want_gpu = true};
    struct jm_found found = {0};
    if (jm_find_gpus(&request, &found) == JM_OK && found.meters.count > 0) {
        jm_find_fragility(found.meters.at[0]);
    }
    jm_found_free(&found);
    uint64_t state = ~(uint64_t)seed;
    sim_sleep_until(sim_now_ns() + jm_nanoseconds(rig_random(&state, 3, 4)));
    return rig;
}

struct burst_outcome burst_run(const struct burst *burst, unsigned seed) {
    struct rig *rig = open_known_card(burst->machine, seed, burst->is_probed);
    uint64_t state = seed;
    const double lost_before_j = sim_lost_joules(rig->sim, 0);
    rig->foreign_gap_ns = jm_nanoseconds(burst->foreign_gap_s);
    rig->interval_ns = burst->interval_s > 0 ? jm_nanoseconds(burst->interval_s) : rig->interval_ns;
    if (burst->fault != NULL) {
        sim_set(rig->sim, burst->fault);
    }
    rig_open(rig);
    const int64_t start_ns =
        sim_now_ns() + jm_nanoseconds(burst->waits_at_random ? rig_random(&state, 0, 0.5) : 0.0002);
    const int64_t end_ns = start_ns + jm_nanoseconds(burst->start_up_s + burst->length_s);
    const int64_t phase = rig_begin(rig, start_ns, "burst");
    const double before_j = sim_counter_joules(rig->sim, 0);
    sim_load_at(rig->sim, 0, 500, start_ns + jm_nanoseconds(burst->start_up_s));
    sim_load_at(rig->sim, 0, 0, end_ns);
    rig_end(rig, end_ns, phase);
    struct burst_outcome outcome = {.plain_j = sim_counter_joules(rig->sim, 0) - before_j};
    rig_close(rig);
    outcome.figure = rig_phase(rig, phase);
    outcome.true_j = sim_true_joules(rig->sim, 0, start_ns, end_ns);
    outcome.lost_j = sim_lost_joules(rig->sim, 0) - lost_before_j;
    outcome.took_s = jm_seconds(sim_now_ns() - rig->opened_ns);
    rig_free(rig);
    return outcome;
}

void burst_score(const struct burst *burst, unsigned seeds, struct score *score) {
    memset(score, 0, sizeof *score);
    for (unsigned seed = 1; seed <= seeds; seed++) {
        const struct burst_outcome outcome = burst_run(burst, seed);
        score_add(score, outcome.figure, outcome.true_j, outcome.plain_j);
    }
}

const struct loop THREE_PHASES = {"preset=h100", 3, {600, 300, 450}, {3, 3, 3}, {25, 25, 25}, .length_s = 10};

struct planned {
    int name;
    int64_t from_ns, to_ns, phase;
};

typedef JM_ARRAY(struct planned) plan;

static void plan_loop(const struct loop *loop, struct rig *rig, uint64_t *state, int64_t start_ns,
                      plan *phases) {
    for (int64_t at_ns = start_ns; at_ns < start_ns + jm_nanoseconds(loop->length_s);) {
        const bool is_drawn = loop->is_shuffled && phases->count >= (size_t)loop->names;
        const int name =
            is_drawn ? (int)rig_random(state, 0, loop->names) : (int)(phases->count % (size_t)loop->names);
        const int64_t length_ns =
            jm_nanoseconds(rig_random(state, loop->shortest_ms[name], loop->longest_ms[name]) / 1000);
        if (!jm_array_push(phases, (struct planned){name, at_ns, at_ns + length_ns, 0})) {
            abort();
        }
        const int64_t spill_ns = loop->gap_w < 0 ? jm_nanoseconds(loop->gap_ms / 2000) - 1 : 0;
        sim_load_at(rig->sim, 0, loop->watts[name] * (1 + rig_random(state, -loop->stray, loop->stray)),
                    at_ns - (at_ns > start_ns ? spill_ns : 0));
        sim_load_at(rig->sim, 0, fmax(loop->gap_w, 0), at_ns + length_ns + spill_ns);
        at_ns += length_ns + jm_nanoseconds(loop->gap_ms / 1000);
    }
}

struct loop_outcome loop_run(const struct loop *loop, unsigned seed) {
    static const char *const names[MOST_LOOP_NAMES] = {"a", "b", "c", "d", "e", "f"};
    struct rig *rig = open_known_card(loop->machine, seed, loop->is_probed);
    uint64_t state = seed;
    rig_open(rig);
    const int64_t start_ns = sim_now_ns() + jm_nanoseconds(rig_random(&state, 0.001, 0.2));
    plan phases = {0};
    plan_loop(loop, rig, &state, start_ns, &phases);
    struct loop_outcome outcome = {0};
    const int64_t outer = loop->has_outer ? rig_begin(rig, start_ns, "outer") : 0;
    int64_t end_ns = start_ns;
    for (struct planned *next = phases.at; next < phases.at + phases.count; next++) {
        next->phase = rig_begin(rig, next->from_ns, names[next->name]);
        outcome.plain_j[next->name] -= sim_counter_joules(rig->sim, 0);
        rig_end(rig, next->to_ns, next->phase);
        outcome.plain_j[next->name] += sim_counter_joules(rig->sim, 0);
        end_ns = next->to_ns;
    }
    if (loop->has_outer) {
        rig_end(rig, end_ns, outer);
    }
    rig_close(rig);
    for (const struct planned *next = phases.at; next < phases.at + phases.count; next++) {
        const double true_j = sim_true_joules(rig->sim, 0, next->from_ns, next->to_ns);
        const struct rig_figure single = rig_phase(rig, next->phase);
        outcome.true_j[next->name] += true_j;
        outcome.single_error += fabs(single.energy_j / true_j - 1) / (double)phases.count;
        outcome.singles_inside += (fabs(single.energy_j - true_j) <= single.err_j) / (double)phases.count;
    }
    for (int name = 0; name < loop->names; name++) {
        outcome.names[name] = rig_name(rig->session, names[name]);
    }
    if (loop->has_outer) {
        outcome.outer = rig_phase(rig, outer);
        outcome.outer_true_j = sim_true_joules(rig->sim, 0, start_ns, end_ns);
    }
    jm_array_free(&phases);
    rig_free(rig);
    return outcome;
}

void loop_score_worst(const struct loop *loop, unsigned seeds, struct score *score, struct score *outer) {
    memset(score, 0, sizeof *score);
    memset(outer, 0, sizeof *outer);
    for (unsigned seed = 1; seed <= seeds; seed++) {
        const struct loop_outcome outcome = loop_run(loop, seed);
        int worst = 0;
        double worst_plain = 0;
        for (int name = 0; name < loop->names; name++) {
            const double error = fabs(outcome.names[name].energy_j / outcome.true_j[name] - 1);
            worst = error > fabs(outcome.names[worst].energy_j / outcome.true_j[worst] - 1) ? name : worst;
            worst_plain = fmax(worst_plain, fabs(outcome.plain_j[name] / outcome.true_j[name] - 1));
        }
        score_add(score, outcome.names[worst], outcome.true_j[worst],
                  outcome.true_j[worst] * (1 + worst_plain));
        if (loop->has_outer) {
            score_add(outer, outcome.outer, outcome.outer_true_j, NAN);
        }
    }
}

struct loop loop_at_random(unsigned seed) {
    static const char *const machines[] = {
        "preset=h100",
        "preset=h100 counter_noise=0.005",
        "preset=h100 counter_noise=0.002 counter_period_ms=103.13 counter_jitter_ms=1 counter_lag_ms=6",
        "preset=h100 counter_noise=0.005 latency_ms=4",
        "preset=fragile",
    };
    const size_t machine_count = JM_COUNT_OF(machines);
    uint64_t state = (uint64_t)seed << 32;
    struct loop loop = {.machine = machines[seed % machine_count]};
    loop.names = (int)rig_random(&state, 2, 6);
    loop.length_s = rig_random(&state, 3, 10);
    loop.stray = rig_random(&state, 0, 1) < 0.5 ? 0 : rig_random(&state, 0, 0.1);
    loop.gap_ms = rig_random(&state, 0, 1) < 0.7 ? 0.005 : rig_random(&state, 1, 20);
    loop.has_outer = rig_random(&state, 0, 1) < 0.3;
    loop.is_shuffled = rig_random(&state, 0, 1) < 0.5;
    for (int name = 0; name < loop.names; name++) {
        loop.watts[name] = rig_random(&state, 150, 620);
        loop.shortest_ms[name] = exp(rig_random(&state, log(2), log(150)));
        loop.longest_ms[name] = loop.shortest_ms[name] * rig_random(&state, 1.05, 2);
    }
    return loop;
}
