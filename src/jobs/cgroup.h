/* Which job a process belongs to, by its control groups. */
#ifndef JM_JOBS_CGROUP_H
#define JM_JOBS_CGROUP_H

#include "jobs/jobs.h"

enum { JM_JOB_KEY_SIZE = 72 };

struct jm_job_identity {
    enum jm_job_kind kind;     /* JM_JOB_PROCESS, with no key, where no manager claims it */
    char key[JM_JOB_KEY_SIZE]; /* Slurm's job number or SLUID, a pod's uid, or a container's id */
};

/* text is /proc/PID/cgroup, and is spoiled. Slurm comes before Kubernetes, and that before a container; of
 * two nested ones of a kind, the inner counts. */
struct jm_job_identity jm_identity_from_cgroups(char *text);

#endif
