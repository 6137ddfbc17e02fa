/* Seeded pieces of work on the rig, and how well they were measured. */
#ifndef VIRTUAL_TRIALS_H
#define VIRTUAL_TRIALS_H

#include "virtual/rig.h"

enum { MOST_TRIALS = 4096 };

/* Errors and bars are shares of the true energy. */
struct score {
    double errors[MOST_TRIALS], plain_errors[MOST_TRIALS], bars[MOST_TRIALS];
    size_t count, inside, warned;
};

/* plain_j is what subtracting the counter's values at the two ends would give. */
void score_add(struct score *score, struct rig_figure figure, double true_j, double plain_j);
double score_mean(const double *values, size_t count);
double score_median(double *values, size_t count);
double score_inside(const struct score *score);

struct burst {
    const char *machine;
    double length_s;
    double start_up_s;    /* idle at the start, as a command is */
    const char *fault;    /* set once the session is open; or NULL */
    double foreign_gap_s; /* another program polls the counter; or 0 */
    double interval_s;    /* or 0 */
    bool waits_at_random; /* before the work, as a program would and the command does not */
    bool is_probed;
};

struct burst_outcome {
    struct rig_figure figure;
    double true_j, plain_j, lost_j, took_s;
};

/* One lone 500 W phase on a card that has been tested before. */
struct burst_outcome burst_run(const struct burst *burst, unsigned seed);
void burst_score(const struct burst *burst, unsigned seeds, struct score *score);

enum { MOST_LOOP_NAMES = 6 };

struct loop {
    const char *machine;
    int names;
    double watts[MOST_LOOP_NAMES], shortest_ms[MOST_LOOP_NAMES], longest_ms[MOST_LOOP_NAMES];
    double length_s;
    double stray;  /* each phase's power differs from its name's by up to this share */
    double gap_ms; /* unmarked time between phases */
    double gap_w;  /* its power: 0 for idle, or below 0 where each phase's work runs on to its middle */
    bool has_outer, is_shuffled, is_probed;
};

struct loop_outcome {
    struct rig_figure names[MOST_LOOP_NAMES], outer;
    double true_j[MOST_LOOP_NAMES], plain_j[MOST_LOOP_NAMES], outer_true_j;
    double single_error, singles_inside; /* over the phases one by one: the mean, and the share */
};

extern const struct loop THREE_PHASES;

struct loop_outcome loop_run(const struct loop *loop, unsigned seed);

/* One entry for each seed: its worst name. */
void loop_score_worst(const struct loop *loop, unsigned seeds, struct score *score, struct score *outer);

/* Two to five names, with random powers, lengths, order, noise and sensor. */
struct loop loop_at_random(unsigned seed);

#endif
