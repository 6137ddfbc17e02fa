#include "jobs/membership.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "jobs/slurm.h"
#include "meters/linux/environment.h"

/* Of one core. Below it a session is housekeeping, and counts as system. */
static const double REAL_WORK = 0.05;
/* A job is named after the process that has used most CPU time, and one on a GPU comes before those. */
static const double GPU_USER_RANK = 1e15;
enum { CGROUPS_PER_SECOND = 128, LONGEST_CGROUP_GAP_S = 8, IDLE_CGROUP_GAP_S = 60 };

static void set_name(struct jm_membership *membership, struct jm_job_record *job, const char *name,
                     double rank) {
    if (rank <= job->name_rank || job == membership->jobs->system) {
        return;
    }
    job->name_rank = rank;
    if (strcmp(job->name, name) != 0) {
        jm_lock(&membership->jobs->monitor);
        jm_copy_text(job->name, sizeof job->name, name);
        jm_repair_utf8(job->name);
        jm_unlock(&membership->jobs->monitor);
        job->is_unsaved = true;
    }
}

/* The half makes a process's new name win over its old one, should it exec before it has used any time. */
static double rank_of(const struct jm_membership *membership, const struct jm_process *process) {
    return (double)process->own + 0.5 * (1 - 1 / (double)(membership->tick + 1));
}

static struct jm_job_record *start_job(struct jm_membership *membership,
                                       const struct jm_job_identity *identity, unsigned generation,
                                       const char *id, const char *name) {
    jm_lock(&membership->jobs->monitor);
    struct jm_job_record *job = jm_register_add(membership->jobs, identity, generation);
    if (job != NULL) {
        if (id != NULL) {
            jm_copy_text(job->id, sizeof job->id, id);
        }
        jm_copy_text(job->name, sizeof job->name, name);
        jm_repair_utf8(job->name);
        job->started_at = job->ended_at = membership->from_unix_s;
        job->is_partial = membership->processes.scans <= 1;
    }
    jm_unlock(&membership->jobs->monitor);
    return job;
}

/* As between two steps of a Slurm job on a node, or when a container is started again. */
static struct jm_job_record *resume_job(struct jm_membership *membership, struct jm_job_record *job) {
    if (job->is_running) {
        return job;
    }
    struct jm_job_record *before = jm_job_record_copy(job);
    jm_lock(&membership->jobs->monitor);
    const bool is_revived = before != NULL && jm_register_revive(membership->jobs, job);
    if (is_revived) {
        jm_job_record_free(job->before);
        before->ended_at = membership->from_unix_s;
        job->before = before;
        job->ended_at = membership->from_unix_s;
        job->first_tick = 0;
    }
    jm_unlock(&membership->jobs->monitor);
    if (!is_revived) {
        jm_job_record_free(before);
    }
    return is_revived ? job : NULL;
}

static struct jm_job_record *managed_job(struct jm_membership *membership, const struct jm_process *process,
                                         const struct jm_job_identity *identity) {
    struct jm_job_record *job = jm_register_find(membership->jobs, identity, 0);
    const bool is_slurms = identity->kind == JM_JOB_SLURM;
    char text[sizeof job->name];
    const bool has_number = is_slurms && (job != NULL ? job->id : identity->key)[0] == 's' &&
                            jm_slurm_job_number(&membership->processes, process, text, sizeof job->id) &&
                            !jm_register_has_id(membership->jobs, JM_JOB_SLURM, text);
    if (job != NULL && has_number) {
        jm_lock(&membership->jobs->monitor);
        jm_copy_text(job->id, sizeof job->id, text);
        jm_unlock(&membership->jobs->monitor);
    }
    job = job != NULL ? resume_job(membership, job)
                      : start_job(membership, identity, 1, has_number ? text : NULL, process->name);
    if (job != NULL && is_slurms && isfinite(job->name_rank) &&
        jm_process_variable(process->pid, "SLURM_JOB_NAME", text, sizeof text)) {
        set_name(membership, job, text, INFINITY);
    }
    return job;
}

static struct jm_job_record *session_job(struct jm_membership *membership, const struct jm_process *process,
                                         bool may_start) {
    struct jm_job_identity identity = {.kind = JM_JOB_PROCESS};
    jm_format_text(identity.key, sizeof identity.key, "%d", process->session);
    const struct jm_process *leader = jm_process_find(&membership->processes, process->session);
    leader = leader != NULL && leader->read_ns != 0 && leader->session == process->session ? leader : NULL;
    struct jm_job_record *job = jm_register_find(membership->jobs, &identity, 0);
    /* A session's number is free again only when all its processes have ended. */
    if (job != NULL && job->is_running && (leader == NULL || leader->started == job->leader_started)) {
        return job;
    }
    job = may_start
              ? start_job(membership, &identity, job != NULL ? job->generation + 1 : 1, NULL, process->name)
              : NULL;
    if (job != NULL) {
        job->leader_started = leader != NULL ? leader->started : -1;
        jm_lock(&membership->jobs->monitor);
        job->is_partial = (leader != NULL ? leader : process)->found_ns == 0;
        jm_unlock(&membership->jobs->monitor);
        membership->has_new_session = true;
    }
    return job;
}

static bool read_identity(const struct jm_membership *membership, int32_t pid,
                          struct jm_job_identity *identity) {
    char text[16384];
    if (jm_process_read(&membership->processes, pid, "cgroup", text, sizeof text) <= 0) {
        return false;
    }
    *identity = jm_identity_from_cgroups(text);
    return true;
}

static bool is_home(const struct jm_membership *membership, const struct jm_job_identity *identity) {
    return identity->kind != JM_JOB_SLURM && identity->kind == membership->home.kind &&
           strcmp(identity->key, membership->home.key) == 0;
}

static void identify(struct jm_membership *membership, struct jm_process *process) {
    struct jm_job_identity identity;
    process->identified_ns = membership->now_ns;
    if (!read_identity(membership, process->pid, &identity)) {
        return;
    }
    if (identity.kind != JM_JOB_PROCESS && !is_home(membership, &identity)) {
        process->job = managed_job(membership, process, &identity);
    } else if (process->job != NULL && process->job->identity.kind != JM_JOB_PROCESS) {
        process->job = NULL;
    }
}

static void place(struct jm_membership *membership, struct jm_process *process, int64_t cgroup_gap_ns) {
    if (process->is_kernels || process->pid == membership->processes.self) {
        process->job = membership->jobs->system;
        return;
    }
    /* A dying process has already left its cgroups. */
    if (process->is_zombie || process->is_exiting) {
        return;
    }
    const bool is_idle = process->worked_ns != membership->now_ns && process->job == NULL;
    cgroup_gap_ns = is_idle && cgroup_gap_ns > 0 ? IDLE_CGROUP_GAP_S * JM_S : cgroup_gap_ns;
    if (process->identified_ns == 0 || membership->now_ns - process->identified_ns >= cgroup_gap_ns ||
        jm_process_is_young(process, membership->now_ns)) {
        identify(membership, process);
    }
    if (process->job == NULL || process->job->identity.kind == JM_JOB_PROCESS) {
        const double work_s = process->work_s + (process->childs_job == NULL ? process->reaped_s : 0);
        const bool works =
            work_s > membership->processes.tick_s * 1.5 && work_s >= REAL_WORK * membership->elapsed_s;
        process->job = session_job(membership, process, works);
    }
    if (process->job != NULL) {
        set_name(membership, process->job, process->name, rank_of(membership, process));
    }
}

void jm_membership_update(struct jm_membership *membership) {
    struct jm_processes *processes = &membership->processes;
    if (processes->scans <= 1) {
        membership->home.kind = JM_JOB_PROCESS;
        (void)read_identity(membership, processes->self, &membership->home);
    }
    const int64_t cgroup_gap_ns =
        jm_min_ns((int64_t)(processes->read_count / CGROUPS_PER_SECOND) * 2, LONGEST_CGROUP_GAP_S) * JM_S;
    for (size_t i = 0; i < processes->all.count; i++) {
        if (processes->all.at[i].was_read) {
            place(membership, &processes->all.at[i], cgroup_gap_ns);
        }
    }
}

struct jm_job_record *jm_membership_of_user(struct jm_membership *membership, int32_t pid) {
    struct jm_process *process = jm_process_find(&membership->processes, pid);
    if (process == NULL || process->read_ns == 0 || process->is_kernels) {
        return NULL;
    }
    process->is_due = true;
    if (process->job == NULL && !process->is_zombie) {
        process->job = session_job(membership, process, true);
    }
    if (process->job != NULL) {
        set_name(membership, process->job, process->name, GPU_USER_RANK + rank_of(membership, process));
    }
    return process->job;
}

static void note_seen(const struct jm_membership *membership, struct jm_job_record *job, bool is_alive) {
    job->first_tick = job->first_tick != 0 ? job->first_tick : membership->tick;
    job->seen_tick = membership->tick;
    job->alive_tick = is_alive ? membership->tick : job->alive_tick;
}

double jm_membership_tally(struct jm_membership *membership) {
    const struct jm_register *jobs = membership->jobs;
    for (size_t i = 0; i < jobs->running.count; i++) {
        jobs->running.at[i]->cpu_s = 0;
    }
    double seen_s = 0;
    for (size_t i = 0; i < membership->processes.all.count; i++) {
        struct jm_process *process = &membership->processes.all.at[i];
        if (membership->has_new_session && process->job == NULL && process->read_ns != 0 &&
            !process->is_zombie) {
            process->job = session_job(membership, process, false);
        }
        struct jm_job_record *job = process->job != NULL ? process->job : jobs->system;
        note_seen(membership, job, !process->is_gone && !process->is_zombie);
        job->cpu_s += process->work_s;
        /* The end of a child's life is in no scan, but in its parent's reaped time. */
        struct jm_job_record *childs = process->childs_job != NULL ? process->childs_job : job;
        note_seen(membership, childs, false);
        childs->cpu_s += process->reaped_s;
        seen_s += (double)process->work_s + process->reaped_s;
    }
    membership->has_new_session = false;
    note_seen(membership, jobs->system, true);
    const double unseen_s = fmax(membership->processes.busy_s - seen_s, 0);
    jobs->system->cpu_s += unseen_s;
    return seen_s + unseen_s;
}
