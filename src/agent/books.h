/* What a session that lasts months needs beyond joulemark.h: forgetting phases, and totals that never fall.
 * But for the first two, these functions need the session's books locked, which guards all of the struct. */
#ifndef JM_AGENT_BOOKS_H
#define JM_AGENT_BOOKS_H

#include "session/result.h"

enum { AGENT_MOST_NAMES = 1024, AGENT_MOST_OPEN = 4096, AGENT_RECENT = 100, AGENT_KEPT_PHASES = 8192 };

struct agent_phase_totals {
    double energy_j, duration_s, count;
};

/* One name's series in /metrics. It outlives a reset, until a new name needs its place. */
struct agent_export {
    char name[68];
    struct agent_phase_totals shown, before_reset;
    uint64_t resets; /* how many there had been when the name was last in use */
};

struct agent_recent {
    uint64_t serial;
    jm_phase phase;
    struct jm_result *result; /* as at its end, in case the session has dropped the phase */
};

/* What a meter's totals were last shown as. */
struct agent_shown {
    double read_j, up_to_now_j;
};

struct agent_books {
    struct jm_session *session;
    jm_phase lifetime; /* open for as long as the agent runs */
    struct agent_shown *shown;
    JM_ARRAY(struct agent_export) exports;
    /* By the number of a name: */
    uint16_t export_of[AGENT_MOST_NAMES + 1]; /* the place in exports, plus 1; or 0 */
    bool was_left_open[AGENT_MOST_NAMES + 1];
    struct agent_recent recent[AGENT_RECENT];
    uint64_t ended; /* since the last reset */
    uint64_t resets;
    int64_t reset_ns, latest_end_ns, fit_due_ns;
    int64_t left_open_ns;
};

/* Takes the session over. False when memory is short. */
bool agent_books_open(struct agent_books *books, struct jm_session *session, int64_t abandon_after_ns);
void agent_books_close(struct agent_books *books);

/* Keeps an ended phase among the recent ones. The result holds until AGENT_RECENT more have been kept. NULL
 * if the session has dropped the phase, or memory is short. */
const struct jm_result *agent_books_keep(struct agent_books *books, uint64_t serial, jm_phase phase);

/* Takes an open phase out, as if it had never begun. */
void agent_books_abandon(struct agent_books *books, jm_phase phase);

/* No phase may begin or end meanwhile. */
void agent_books_reset(struct agent_books *books);

/* Brings `exports` up to date. */
void agent_books_export(struct agent_books *books);

/* Brings was_left_open up to date. */
void agent_books_find_left_open(struct agent_books *books);

/* Since the agent started, as far as the meter's readings reach. NAN if it has measured nothing. */
double agent_books_read_j(struct agent_books *books, size_t meter);

/* The same for all meters, carried on to now. NULL when memory is short. */
struct jm_result *agent_books_up_to_now(struct agent_books *books);

#endif
