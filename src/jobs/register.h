/* The jobs that are running, and the latest that have finished. One thread changes it, and holds the lock
 * while it changes what others may read; they hold the lock to read. */
#ifndef JM_JOBS_REGISTER_H
#define JM_JOBS_REGISTER_H

#include "base/array.h"
#include "jobs/cgroup.h"
#include "platform/thread.h"

/* Of sessions, and as many of the other kinds, so that a flood of the first pushes none of those out. */
enum { JM_KEPT_JOBS = 1000, JM_MOST_JOB_DEVICES = 256, JM_JOB_BUCKETS = 4096 };

#define JM_GOOD_COVERAGE 0.95

struct jm_job_part {
    uint16_t device;
    uint8_t unpaid_by; /* an enum jm_attribution */
    float unpaid_s;    /* its share of the time for which the meter has yet to answer */
    double energy_j;
};

struct jm_job_record {
    struct jm_job_identity identity;
    unsigned generation;    /* from 1: a session's number may come round again */
    int64_t leader_started; /* tells such sessions apart; -1 if the leader was never seen */
    char id[JM_JOB_KEY_SIZE], name[96];
    bool is_running, is_partial, is_estimated;
    double started_at, ended_at, wall_s, covered_s;
    double random_var, scale_sd_j;
    double attribution_j[JM_ATTRIBUTIONS];
    JM_ARRAY(struct jm_job_part) parts;
    struct jm_job_record *before; /* of a job that came back: itself as it was when it finished */

    /* The rest is only for the thread that changes the register. */
    struct jm_job_record *next_in_bucket;
    int64_t first_tick, seen_tick, alive_tick, failed_tick;
    int64_t listed_tick;      /* when NVIDIA's driver last listed a process of it */
    double cpu_s, weights[2]; /* scratch, for one interval */
    double name_rank;
    bool is_unsaved, has_warned;
};

typedef JM_ARRAY(struct jm_job_record *) jm_job_records;

struct jm_job_device_name {
    char text[128];
    bool is_gpu;
};

struct jm_register {
    struct jm_monitor monitor;
    JM_ARRAY(struct jm_job_device_name) devices;
    struct jm_job_record *system;
    jm_job_records running, finished; /* the oldest first; system is among the running */
    size_t finished_sessions;
    struct jm_job_record forgotten; /* the sum of those no longer kept */
    uint64_t forgotten_count;
    struct jm_job_record *buckets[JM_JOB_BUCKETS];
};

/* NULL when memory is short. */
struct jm_register *jm_register_new(void);
void jm_register_free(struct jm_register *jobs);

/* The device's number, which it gets if it has none. -1 when there is no room. */
int jm_register_device(struct jm_register *jobs, const char *name, bool is_gpu);

/* Generation 0 finds the latest. */
struct jm_job_record *jm_register_find(const struct jm_register *jobs, const struct jm_job_identity *identity,
                                       unsigned generation);
bool jm_register_has_id(const struct jm_register *jobs, enum jm_job_kind kind, const char *id);

/* The rest need the lock. A new job is running; NULL when memory is short. */
struct jm_job_record *jm_register_add(struct jm_register *jobs, const struct jm_job_identity *identity,
                                      unsigned generation);

/* Finishing one may release the oldest finished one. */
void jm_register_finish(struct jm_register *jobs, struct jm_job_record *job);
bool jm_register_revive(struct jm_register *jobs, struct jm_job_record *job);

/* These two are NULL when memory is short. A copy has the figures only. */
struct jm_job_part *jm_job_part(struct jm_job_record *job, size_t device);
struct jm_job_record *jm_job_record_copy(const struct jm_job_record *job);
void jm_job_record_free(struct jm_job_record *job);

#endif
