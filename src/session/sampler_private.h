/* Shared by the sampler's files. */
#ifndef JM_SESSION_SAMPLER_PRIVATE_H
#define JM_SESSION_SAMPLER_PRIVATE_H

#include <stdatomic.h>

#include "platform/thread.h"
#include "session/sampler.h"

struct jm_sampled_meter {
    struct jm_meter_report report;
    int64_t ready_ns, served_ns, heard_ns;
    bool is_own;         /* a device's own meter, and no stand-in */
    bool is_dispensable; /* a slow whole-machine meter, which is not long waited for if such a one answers */
};

struct jm_fast_meter {
    struct jm_meter *meter;
    size_t number;
    bool is_failing;
};

struct jm_sampler {
    int64_t interval_ns;
    bool examines;

    /* The threads wait on orders, and everyone else on news. All of this group is under the lock of news. */
    struct jm_monitor news;
    jm_readings readings;
    uint64_t news_count;
    JM_ARRAY(struct jm_sampled_meter) meters;
    int threads;
    bool is_released;

    struct jm_monitor orders;
    uint64_t order_count;
    int hurried_by;
    int64_t wanted_ns, ordered_interval_ns, ordered_health_ns;
    bool is_stopping;

    struct jm_monitor coarse_lock;
    JM_ARRAY(struct jm_fast_meter) coarse_meters;

    /* Held across the reads, so that the readings come in order. */
    struct jm_monitor fast_lock;
    JM_ARRAY(struct jm_fast_meter) fast_meters;
    struct jm_sleep_watch fast_sleep;
    int64_t fast_read_ns;
    atomic_bool has_fast_meters;
    _Atomic int64_t mark_read_ns;
};

struct jm_orders {
    uint64_t count;
    int64_t wanted_ns; /* 0: no hurry */
    bool is_stopping;
    int64_t interval_ns; /* 0: as at the start */
    int64_t health_ns;   /* the latest aim for a reading of health, or 0 */
};

/* Waits until the instant, or for new orders. */
void jm_sampler_await_orders(struct jm_sampler *sampler, struct jm_orders *orders, int64_t until_ns);

void jm_sampler_post(struct jm_sampler *sampler, size_t meter, const struct jm_reading *reading,
                     bool is_news);
bool jm_sampler_start_thread(struct jm_sampler *sampler, void *(*run)(void *), void *argument);

/* A thread's last use of the sampler. */
void jm_sampler_thread_ends(struct jm_sampler *sampler);

/* Each takes the meter over, even on failure. */
bool jm_sampler_add_card(struct jm_sampler *sampler, struct jm_meter *card, size_t number);
bool jm_sampler_add_fast(struct jm_sampler *sampler, struct jm_meter *meter, size_t number);
bool jm_sampler_add_coarse(struct jm_sampler *sampler, struct jm_meter *meter, size_t number);

#endif
