/* A session on simulated cards, driven step by step on a virtual clock, so that a thousand runs or a week
 * take seconds. All but the threads is the product's own code. */
#ifndef VIRTUAL_RIG_H
#define VIRTUAL_RIG_H

#include "session/result.h"
#include "sim/sim.h"

#define RIG_UNIX_OFFSET_NS (INT64_C(1700000000) * JM_S)
enum { RIG_MOST_CARDS = 8 };

extern int64_t rig_suspended_ns;

struct rig_card {
    struct rig *rig;
    size_t number;
    struct jm_poller poller;
    int64_t due_ns;
};

struct rig {
    struct sim *sim;
    struct jm_session *session;
    struct jm_found found;
    struct rig_card cards[RIG_MOST_CARDS];
    int64_t interval_ns;
    int64_t wanted_ns, awaited_ns, phases;
    int64_t foreign_gap_ns, foreign_due_ns; /* another program that polls card 0's counter */
    int64_t opened_ns;
};

/* Makes the machine. The home folder is this process's own; rig_forget_cards() empties it. */
struct rig *rig_new(unsigned seed, const char *settings);
void rig_forget_cards(void);

/* Finds the cards, unless found holds meters already, and leads in, as jm_session_open() does. */
void rig_open(struct rig *rig);
void rig_free(struct rig *rig);

void rig_run_until(struct rig *rig, int64_t instant_ns);

/* These run up to the instant, and mark it. */
int64_t rig_begin(struct rig *rig, int64_t at_ns, const char *name);
void rig_end(struct rig *rig, int64_t at_ns, int64_t phase);
void rig_cut(struct rig *rig, int64_t at_ns);

void rig_settle(struct rig *rig);
void rig_close(struct rig *rig);

struct rig_figure {
    double energy_j, err_j, peak_w;
    bool is_partial, is_final;
    char warnings[256];    /* their codes, each followed by a space */
    enum jm_method method; /* of the first meter */
};

struct rig_figure rig_figure_of(struct jm_session *session, const struct jm_past *figures);
struct rig_figure rig_phase(struct rig *rig, int64_t phase);
struct rig_figure rig_name(struct jm_session *session, const char *name);

/* Seeded, from low up to high. */
double rig_random(uint64_t *state, double low, double high);

#endif
