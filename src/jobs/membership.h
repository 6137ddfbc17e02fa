/* Puts processes into jobs. */
#ifndef JM_JOBS_MEMBERSHIP_H
#define JM_JOBS_MEMBERSHIP_H

#include "jobs/processes.h"
#include "jobs/register.h"

struct jm_membership {
    struct jm_register *jobs;
    struct jm_processes processes;
    struct jm_job_identity home; /* the container that the agent runs in, which is its whole machine */
    int64_t tick, now_ns;
    double elapsed_s, from_unix_s; /* of the interval that ends now */
    bool has_new_session;
};

/* After a scan: places the processes that it read. A session becomes a job once it does real work. */
void jm_membership_update(struct jm_membership *membership);

/* The job of a process that uses a GPU, which makes its session one. NULL if there is no such process. */
struct jm_job_record *jm_membership_of_user(struct jm_membership *membership, int32_t pid);

/* Last: notes which jobs are alive, and sets the cpu_s of each, system included. Returns their sum. */
double jm_membership_tally(struct jm_membership *membership);

#endif
