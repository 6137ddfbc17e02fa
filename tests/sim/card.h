/* The model of one device. Its true power is a staircase, brought up to date whenever somebody looks. All of
 * this is for the holder of the card's lock. */
#ifndef JM_SIM_CARD_H
#define JM_SIM_CARD_H

#include <pthread.h>

#include "config.h"
#include "log.h"
#include "sim.h"

struct counter {
    int64_t step, summed_ns, touched_ns;
    double sums_j[COUNTER_SUMS]; /* by step, since a lag shows an older one */
    double true_j;               /* the truth at summed_ns */
    double offset_j, stuck_j, losing_j, lost_j;
};

enum { MAX_PROCESSES = 512 };

struct process {
    struct sim_process is;
    int64_t started_ns, changed_ns;
    double sm_s; /* up to changed_ns */
};

struct state {
    struct config config;
    uint64_t seed;
    int64_t created_ns, now_ns;
    double first_w;

    double load_w, watts, temperature_c, clock_mhz;
    int64_t load_until_ns, idle_since_ns, review_ns, capped_ns, hot_ns;
    unsigned reasons;

    int64_t history_count, queue_count, queue_next;
    struct counter counter;
    int64_t calls[CALL_KINDS], all_calls, hanging_calls;
};

/* A card's part of the mapped file. */
struct shared_card {
    union {
        pthread_mutex_t lock;
        char room_for_lock[64]; /* larger on Arm, whose emulated programs share a machine with native ones */
    };
    /* While changing is set, a holder that dies is undone from saved. */
    bool changing;
    struct state state, saved;
    struct log_pages history, queue;
    /* Outside the state, which every lock copies. */
    int process_count;
    struct process processes[MAX_PROCESSES];
};

/* One process's view of it. */
struct card {
    struct shared_card *shared;
    struct state *state;
    struct config *config;
    struct log history, queue;
};

/* lock.c. Locking also advances the card to now. */
void card_init_lock(struct card *card);
void card_lock(struct card *card);
void card_unlock(struct card *card);
/* Keeps what was done so far, should this process die. */
void card_commit(struct card *card);

/* card.c */
void card_start(struct card *card, const struct config *config, uint64_t seed, int64_t now_ns);
void card_advance(struct card *card, int64_t now_ns);
void card_configure(struct card *card, const struct config *config);
void card_load(struct card *card, double watts, int64_t until_ns);
double card_limit_w(const struct card *card);
double card_joules_at(const struct card *card, int64_t instant_ns);
double card_mean_w(const struct card *card, int64_t end_ns, int64_t window_ns);
double card_busy_share(const struct card *card);

/* counter.c */
void counter_restart(struct card *card, double joules);
void counter_advance(struct card *card);
double counter_joules(const struct card *card);
/* A harmful read. */
void counter_touch(struct card *card);
/* How long a harmful read that starts now waits for the firmware. */
int64_t counter_wait_ns(const struct card *card);

/* sensor.c. Updates are numbered from the machine's creation. */
enum stream { PHASE, JITTER, DELAY, COUNTER_NOISE, POWER_NOISE, RING_NOISE, JUNK, LATENCY, IDENTITY };
uint64_t random_bits(uint64_t seed, enum stream stream, int64_t index);
double random_share(uint64_t seed, enum stream stream, int64_t index);
double random_normal(uint64_t seed, enum stream stream, int64_t index);
int64_t sensor_instant_ns(const struct card *card, const struct sensor *sensor, int64_t update);
int64_t sensor_update_at(const struct card *card, const struct sensor *sensor, int64_t instant_ns);
unsigned sensor_milliwatts(const struct card *card, const struct sensor *sensor, int64_t update,
                           int64_t window_ns);

#endif
