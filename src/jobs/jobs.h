/* Energy for each job on a shared machine. A thread of its own divides each interval's energy among the jobs
 * on each device. No function here waits on a driver call, and any thread may call them. */
#ifndef JM_JOBS_JOBS_H
#define JM_JOBS_JOBS_H

#include <jansson.h>
#include <stdbool.h>

#include "joulemark.h"

struct jm_jobs;

enum jm_job_kind {
    JM_JOB_SLURM,
    JM_JOB_KUBERNETES,
    JM_JOB_CONTAINER,
    JM_JOB_PROCESS,
    JM_JOB_SYSTEM,
    JM_JOB_KINDS
};

/* How a device's energy was divided, from the best way to the worst. */
enum jm_attribution {
    JM_BY_WHOLE_GPU,
    JM_BY_SM_TIME,
    JM_BY_BUSY_TIME,
    JM_BY_MEMORY_SHARE,
    JM_BY_CPU_GUESS,
    JM_BY_CPU_TIME,
    JM_ATTRIBUTIONS
};

const char *jm_job_kind_word(enum jm_job_kind kind);
const char *jm_attribution_word(enum jm_attribution attribution); /* NULL for JM_ATTRIBUTIONS */

struct jm_job_device {
    const char *name; /* as in a result's devices */
    bool is_gpu;
    double energy_j;
};

/* No two jobs have the same kind and id. Text is valid UTF-8, but a name may hold quotes, backslashes and
 * newlines. Joules never decrease, across restarts too. */
struct jm_job {
    enum jm_job_kind kind;
    const char *id, *name;
    bool is_running;
    double started_at, ended_at; /* Unix time; of a running job, ended_at is when it was last seen */
    double duration_s;           /* less the gaps, if it went away and came back */
    double energy_j, energy_err_j;
    enum jm_attribution attribution; /* JM_ATTRIBUTIONS: none yet */
    double attribution_j[JM_ATTRIBUTIONS];
    double coverage;   /* 0 to 1 */
    bool is_estimated; /* some of it comes from an estimate */
    bool is_partial;   /* it was running before the agent */
    size_t device_count;
    const struct jm_job_device *devices;
};

/* The job holds only during the call, which must not call a function that takes a struct jm_jobs. */
typedef void jm_job_visitor(void *context, const struct jm_job *job);

struct jm_jobs_settings {
    int64_t interval_ns;
    /* A job that finishes, comes back and finishes again is told of twice, each time with the new part only.
     * Both may be NULL. They run on the jobs' thread, which samples nothing meanwhile: queue slow work. */
    jm_job_visitor *on_finished;
    void (*on_warning)(void *context, const char *sentence);
    void *context;
};

/* Reads the saved jobs, and starts the thread. The session must outlive it. Where the jobs cannot be saved,
 * it warns and goes on. */
jm_status jm_jobs_open(jm_session *session, const struct jm_jobs_settings *settings, struct jm_jobs **opened);

/* Divides the energy up to now, saves, and releases. Call it before the session is closed. NULL is allowed.
 */
void jm_jobs_close(struct jm_jobs *jobs);

/* The whole reply to GET /jobs, to release with jm_text_free(). */
jm_status jm_jobs_json(struct jm_jobs *jobs, char **json);

/* Visits system, the running jobs, and those that finished in the last finished_within_s. */
void jm_jobs_visit(struct jm_jobs *jobs, double finished_within_s, jm_job_visitor *visit, void *context);

/* One element of GET /jobs. Beside a job's own fields it has a result's name, started_at, duration_s,
 * energy_j, energy_err_j, avg_w, gpu_energy_j, cpu_energy_j, source, devices, warnings and warning_codes.
 * NULL when memory is short. */
json_t *jm_job_to_json(const struct jm_job *job);

#endif
