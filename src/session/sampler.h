/* Reads the meters in the background. Each card has a thread of its own, so that a call that hangs stops
 * nothing else; the fast counters share one, and are read at marks too. */
#ifndef JM_SESSION_SAMPLER_H
#define JM_SESSION_SAMPLER_H

#include "session/poller.h"

struct jm_sampler;

struct jm_metered_reading {
    size_t meter;
    struct jm_reading reading;
};

typedef JM_ARRAY(struct jm_metered_reading) jm_readings;

/* What a meter's thread has found out. */
struct jm_meter_report {
    bool has_answered;
    char failure[128];
    struct jm_finding finding;
    struct jm_controls controls; /* these two only for a sampler that examines */
    int64_t fast_period_ns;
};

/* NULL when memory is short. An examining sampler also asks what doctor wants to know. */
struct jm_sampler *jm_sampler_new(int64_t interval_ns, bool examines);

/* Takes the meter over, even on failure. Meters are numbered from 0 as they are added. */
bool jm_sampler_add(struct jm_sampler *sampler, struct jm_meter *meter);

/* Waits for a good instant for the first mark, or until a card is given up as hung. */
void jm_sampler_lead_in(struct jm_sampler *sampler);

struct jm_meter_report jm_sampler_report(struct jm_sampler *sampler, size_t meter);

/* Reads the fast counters, and dates the readings at_ns, or with 0 just after them. Returns that date; 0 if
 * nothing was read, because there are none or, unless forced, a mark has only just read them. */
int64_t jm_sampler_read_at_mark(struct jm_sampler *sampler, int64_t at_ns, bool forced);

/* Swaps the readings so far for an empty array. Returns a count for jm_sampler_await_news(). */
uint64_t jm_sampler_collect(struct jm_sampler *sampler, jm_readings *readings);

/* Between these two, meters are read so as to make figures up to wanted_ns final soon. */
void jm_sampler_hurry(struct jm_sampler *sampler, int64_t wanted_ns);
void jm_sampler_relax(struct jm_sampler *sampler);

/* Changes how often the cards are read. */
void jm_sampler_set_interval(struct jm_sampler *sampler, int64_t interval_ns);

/* Has the cards' clocks, throttling and temperatures read at that instant, and at the usual pace from then
 * on. */
void jm_sampler_aim_health(struct jm_sampler *sampler, int64_t at_ns);

/* Whether a fragile card that still answers has yet to get its closing anchor. */
bool jm_sampler_owes_anchor(struct jm_sampler *sampler, int64_t wanted_ns);

void jm_sampler_await_news(struct jm_sampler *sampler, uint64_t news_count, int64_t until_ns);

/* Stops the threads, which close their meters. One that hangs is left behind. Calls stay harmless. */
void jm_sampler_stop(struct jm_sampler *sampler);
void jm_sampler_release(struct jm_sampler *sampler);

#endif
