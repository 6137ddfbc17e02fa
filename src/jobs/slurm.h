/* Newer Slurm names a job's cgroup by its SLUID, and users know the job by its number. */
#ifndef JM_JOBS_SLURM_H
#define JM_JOBS_SLURM_H

#include "jobs/processes.h"

/* False if neither this process nor the slurmstepd above it tells. */
bool jm_slurm_job_number(const struct jm_processes *processes, const struct jm_process *process, char *number,
                         size_t size);

#endif
