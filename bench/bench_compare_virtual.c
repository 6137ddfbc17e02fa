/* Seeded comparisons on a virtual clock: the product's meters, timeline and statistics, in the command's
 * order of marks and waits. */
#include "compare/comparison.h"
#include "report.h"
#include "virtual/rig.h"

#define LOAD_W 400.0
#define LENGTH_S 0.2

enum { RUNS = 5, MAX_RUNS = 30, NULL_TRIALS = 200, REAL_TRIALS = 50, COVERAGE_TRIALS = 4000 };

struct duel {
    const char *settings;
    double more_pct;  /* of the second command's power */
    double noise_pct; /* each run's power and length stray evenly within this */
    double drift_pct; /* of the power, a second */
    double until_pct; /* or 0 */
    bool is_grouped;  /* all runs of one command first, as a plain benchmark does */
};

struct trial {
    const struct duel *duel;
    struct rig *rig;
    uint64_t state;
    json_t *commands;
};

struct outcome {
    double change_pct, p;
    size_t runs;
    bool is_claimed;
};

static double stray(struct trial *trial) {
    return 1 + rig_random(&trial->state, -trial->duel->noise_pct, trial->duel->noise_pct) / 100;
}

static void run_once(struct trial *trial, size_t side, bool is_measured) {
    static const char *const names[2][2] = {{"the warm-up of a", "the warm-up of b"}, {"a", "b"}};
    struct rig *rig = trial->rig;
    const int64_t start_ns = sim_now_ns() + jm_nanoseconds(rig_random(&trial->state, 0.0005, 0.003));
    const int64_t loaded_ns = start_ns + jm_nanoseconds(rig_random(&trial->state, 0.001, 0.002));
    const int64_t end_ns = loaded_ns + jm_nanoseconds(LENGTH_S * stray(trial));
    const double drift = 1 + trial->duel->drift_pct / 100 * jm_seconds(start_ns - rig->opened_ns);
    const int64_t phase = rig_begin(rig, start_ns, names[is_measured][side]);
    sim_load_at(rig->sim, 0, LOAD_W * drift * stray(trial) * (1 + (double)side * trial->duel->more_pct / 100),
                loaded_ns);
    sim_load_at(rig->sim, 0, 0, end_ns);
    rig_end(rig, end_ns + 500 * JM_US, phase);
    rig_settle(rig);
    if (is_measured) {
        struct jm_result *result =
            jm_result_of_phase(rig->session, jm_ledger_phase(&rig->session->timeline.ledger, phase));
        json_array_append_new(json_object_get(json_array_get(trial->commands, side), "runs"),
                              jm_result_to_json(result));
        jm_result_free(result);
    }
}

/* True when the comparison is over. */
static bool judge(const struct trial *trial, struct outcome *outcome) {
    json_t *request = json_pack("{sO sf si}", "commands", trial->commands, "until_pct",
                                trial->duel->until_pct, "max_runs", MAX_RUNS);
    json_t *block = NULL;
    if (jm_compare(request, &block) != JM_OK) {
        abort();
    }
    const json_t *second = json_array_get(json_object_get(block, "commands"), 1);
    const json_t *versus = json_object_get(second, "vs_baseline");
    *outcome =
        (struct outcome){jm_field(versus, "energy_change_pct"), jm_field(versus, "energy_p"),
                         json_array_size(json_object_get(second, "runs")),
                         strcmp(json_string_value(json_object_get(versus, "verdict")), "unconvincing") != 0};
    const bool is_done = json_is_true(json_object_get(block, "done"));
    json_decref(block);
    json_decref(request);
    return is_done;
}

static struct outcome run_trial(const struct duel *duel, unsigned seed) {
    struct trial trial = {duel, rig_new(seed, duel->settings), (uint64_t)seed << 20,
                          json_pack("[{ss s[]} {ss s[]}]", "name", "a", "runs", "name", "b", "runs")};
    struct outcome outcome;
    rig_open(trial.rig);
    run_once(&trial, 0, false);
    run_once(&trial, 1, false);
    for (size_t turn = 0; turn < (size_t)2 * RUNS; turn++) {
        run_once(&trial, duel->is_grouped ? turn / RUNS : turn % 2, true);
    }
    while (!judge(&trial, &outcome)) {
        run_once(&trial, 0, true);
        run_once(&trial, 1, true);
    }
    json_decref(trial.commands);
    rig_free(trial.rig);
    return outcome;
}

static void bench_real_difference(const char *card, const char *settings) {
    const struct duel duel = {settings, .more_pct = 3, .noise_pct = 0.2};
    double worst = 0;
    int clearest = 0;
    for (unsigned seed = 1; seed <= REAL_TRIALS; seed++) {
        const struct outcome outcome = run_trial(&duel, seed);
        worst = isnan(outcome.change_pct) ? INFINITY : fmax(worst, fabs(outcome.change_pct - duel.more_pct));
        clearest += outcome.p < 0.008;
    }
    report(worst <= 1 && clearest == REAL_TRIALS,
           "compare: 200 ms commands 3%% apart, 5 runs each, %s, %d seeds\tat worst %.2f points off; p = "
           "0.008 in %d\t"
           "\twithin 1 point, at p = 0.008",
           card, REAL_TRIALS, worst, clearest);
}

static double claimed_pct(const struct duel *duel, double *mean_runs) {
    int claims = 0;
    *mean_runs = 0;
    for (unsigned seed = 1; seed <= NULL_TRIALS; seed++) {
        const struct outcome outcome = run_trial(duel, seed);
        claims += outcome.is_claimed;
        *mean_runs += (double)outcome.runs / NULL_TRIALS;
    }
    return 100.0 * claims / NULL_TRIALS;
}

static void bench_no_difference(void) {
    struct duel duel = {"preset=h100 leak_w_per_c=0.3", .noise_pct = 1, .drift_pct = 0.5, .is_grouped = true};
    double runs = 0;
    const double grouped_pct = claimed_pct(&duel, &runs);
    duel.is_grouped = false;
    const double fixed_pct = claimed_pct(&duel, &runs);
    report(fixed_pct <= 8,
           "compare: a command against itself, with drift of 0.5%% a second, %d seeds\ta difference claimed "
           "in %.1f%%\t"
           "not interleaved: %.1f%%\tat most 8%%",
           NULL_TRIALS, fixed_pct, grouped_pct);
    /* Gentler drift, or the interval would never be tight, and no trial would stop early. */
    duel.drift_pct = 0.1;
    duel.until_pct = 1;
    const double until_pct = claimed_pct(&duel, &runs);
    report(until_pct <= 8,
           "compare: the same with --until 1%% and drift of 0.1%% a second\ta difference claimed in %.1f%%, "
           "after %.1f runs each\t\tat "
           "most 8%%",
           until_pct, runs);
}

/* The statistics alone, on made-up runs that are 10% apart. */
static bool stops_on_the_truth(uint64_t *state) {
    double values[2][JM_USUAL_MAX_RUNS];
    struct jm_values sides[2] = {{values[0], 0}, {values[1], 0}};
    struct jm_difference change;
    for (bool may_stop = false; !may_stop && sides[0].count < JM_USUAL_MAX_RUNS;) {
        for (size_t side = 0; side < 2; side++) {
            const double normal =
                sqrt(-2 * log(1 - rig_random(state, 0, 1))) * cos(rig_random(state, 0, 2 * M_PI));
            values[side][sides[side].count++] = (side == 0 ? 100 : 90) * (1 + 0.012 * normal);
        }
        if (!jm_may_stop(sides[0], sides[1], 1, &may_stop)) {
            abort();
        }
    }
    return jm_difference_of(sides[0], sides[1], &change) && change.low_pct <= -10 && -10 <= change.high_pct;
}

static void bench_coverage(void) {
    uint64_t state = 1;
    int held = 0;
    for (int trial = 0; trial < COVERAGE_TRIALS; trial++) {
        held += stops_on_the_truth(&state);
    }
    const double held_pct = 100.0 * held / COVERAGE_TRIALS;
    report(
        held_pct >= 93,
        "compare: the 95%% interval after --until 1%%, %d seeds\tholds the truth in %.1f%%\t\tat least 93%%",
        COVERAGE_TRIALS, held_pct);
}

int main(void) {
    bench_real_difference("sturdy card", "preset=h100");
    bench_real_difference("fragile card", "preset=rtx4090");
    bench_no_difference();
    bench_coverage();
    return 0;
}
