/* The jobs' thread: it surveys, pays what the meters have covered, and saves. */
#include "jobs/jobs.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "jobs/accounts.h"
#include "jobs/journal.h"
#include "jobs/survey.h"
#include "jobs/view.h"
#include "platform/clock.h"
#include "platform/paths.h"
#include "session/session.h"

static const int64_t RETRY_NS = 1100 * JM_MS;  /* for an interval that the meters have yet to cover */
static const int64_t FULL_SAVE_NS = 30 * JM_S; /* the time of a job that gets no energy is saved this often */
static const int64_t HIDDEN_FOR_NS = 3 * JM_S;
static const int64_t WARNING_GAP_NS = 60 * JM_S, WARNINGS_AT_ONCE = 10;
static const double JUDGED_INTERVALS = 20; /* before that, one bad interval is low coverage */

struct jm_jobs {
    struct jm_jobs_settings settings;
    struct jm_register *all;
    struct jm_survey survey;
    struct jm_accounts accounts;
    struct jm_journal journal;
    JM_ARRAY(struct jm_interval) unpaid;
    int64_t surveyed_ns, fully_saved_ns, quiet_ns;
    bool told_of_saving, told_of_scan, told_of_hidden;

    struct jm_monitor orders;
    bool is_stopping, has_stopped;
};

JM_PRINTF(2, 3) static void warn(const struct jm_jobs *jobs, const char *format, ...) {
    char sentence[PATH_MAX + 512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (jobs->settings.on_warning != NULL) {
        jobs->settings.on_warning(jobs->settings.context, jm_make_printable(sentence));
    }
}

/* One stall lowers the coverage of every job, and a few of them say enough. */
static void judge_coverage(struct jm_jobs *jobs, struct jm_job_record *job) {
    const double coverage = jm_job_coverage(job);
    const bool is_ripe =
        !job->is_running || job->wall_s >= JUDGED_INTERVALS * jm_seconds(jobs->settings.interval_ns);
    const int64_t quiet_ns = jm_max_ns(jobs->quiet_ns, jobs->surveyed_ns - WARNINGS_AT_ONCE * WARNING_GAP_NS);
    if (coverage < JM_GOOD_COVERAGE && is_ripe && !job->has_warned && quiet_ns < jobs->surveyed_ns) {
        jobs->quiet_ns = quiet_ns + WARNING_GAP_NS;
        char sentence[256];
        jm_describe_low_coverage(coverage, sentence, sizeof sentence);
        warn(jobs, "Job %s (%s, %s). %s", job->id, jm_job_kind_word(job->identity.kind), job->name, sentence);
        job->has_warned = true;
    }
}

static void finish(struct jm_jobs *jobs, struct jm_job_record *job) {
    jm_lock(&jobs->all->monitor);
    jm_register_finish(jobs->all, job);
    jm_unlock(&jobs->all->monitor);
    if (!job->is_running) {
        jm_journal_add(&jobs->journal, jobs->all, job);
        if (jobs->settings.on_finished != NULL) {
            jm_job_show(jobs->all, job, true, jobs->settings.on_finished, jobs->settings.context);
        }
    }
}

static void review_jobs(struct jm_jobs *jobs, int64_t paid_tick) {
    const jm_job_records *running = &jobs->all->running;
    for (size_t i = 0; i < running->count;) {
        struct jm_job_record *job = running->at[i];
        if (job->alive_tick < jobs->survey.membership.tick && job->seen_tick <= paid_tick) {
            finish(jobs, job);
        }
        judge_coverage(jobs, job);
        i += job->is_running;
    }
}

static void save(struct jm_jobs *jobs, bool saves_all) {
    if (saves_all || jobs->surveyed_ns - jobs->fully_saved_ns >= FULL_SAVE_NS) {
        for (size_t i = 0; i < jobs->all->running.count; i++) {
            jobs->all->running.at[i]->is_unsaved = true;
        }
        jobs->fully_saved_ns = jobs->surveyed_ns;
    }
    const bool has_failed = jm_journal_save(&jobs->journal, jobs->all) != JM_OK;
    if (has_failed && !jobs->told_of_saving) {
        warn(jobs, "Jobs are not being saved: %s.", jm_last_error());
    }
    jobs->told_of_saving = has_failed;
}

static void pay(struct jm_jobs *jobs, bool is_forced) {
    size_t paid = 0;
    while (paid < jobs->unpaid.count && jm_accounts_pay(&jobs->accounts, &jobs->unpaid.at[paid], is_forced)) {
        jm_array_free(&jobs->unpaid.at[paid].claims);
        paid++;
    }
    if (paid > 0) {
        review_jobs(jobs, jobs->unpaid.at[paid - 1].tick);
        jm_array_drop_first(&jobs->unpaid, paid);
        save(jobs, is_forced);
    }
}

static void tell_of_blind_spots(struct jm_jobs *jobs) {
    if (jobs->survey.scan_error != 0 && !jobs->told_of_scan) {
        warn(jobs,
             "No jobs can be found, because %s cannot be listed: %s; set JOULEMARK_PROCFS to the host's "
             "/proc.",
             jm_procfs_root(), strerror(jobs->survey.scan_error));
        jobs->told_of_scan = true;
    }
    for (size_t i = 0; i < jobs->survey.cards.count && !jobs->told_of_hidden; i++) {
        const struct jm_job_card *card = &jobs->survey.cards.at[i];
        if (card->hidden_since_ns != 0 && jobs->surveyed_ns - card->hidden_since_ns >= HIDDEN_FOR_NS) {
            warn(jobs,
                 "The processes on %s are not in %s, so its jobs are guessed from CPU time; run the agent in "
                 "the host's PID "
                 "namespace (--pid=host, hostPID), as a user who sees all processes.",
                 card->info.name, jm_procfs_root());
            jobs->told_of_hidden = true;
        }
    }
}

static void survey(struct jm_jobs *jobs) {
    if (jm_array_reserve(&jobs->unpaid, jobs->unpaid.count + 1)) {
        jobs->unpaid.at[jobs->unpaid.count++] = jm_survey_take(&jobs->survey, jobs->surveyed_ns);
        jobs->surveyed_ns = jm_array_last(&jobs->unpaid)->span.to_ns;
        tell_of_blind_spots(jobs);
    }
}

/* The time that the agent was down is part of the wall time of the jobs that ran through it. */
static void count_downtime(struct jm_jobs *jobs) {
    const double now = jobs->survey.membership.from_unix_s;
    jm_lock(&jobs->all->monitor);
    for (size_t i = 0; i < jobs->all->running.count; i++) {
        struct jm_job_record *job = jobs->all->running.at[i];
        if (job != jobs->all->system && job->alive_tick != 0) {
            job->wall_s += fmax(now - job->ended_at, 0);
            job->ended_at = fmax(job->ended_at, now);
        }
    }
    jm_unlock(&jobs->all->monitor);
}

static bool wait_unless_stopped(struct jm_jobs *jobs, int64_t until_ns) {
    jm_lock(&jobs->orders);
    while (!jobs->is_stopping && jm_wait_until(&jobs->orders, until_ns)) {
    }
    const bool goes_on = !jobs->is_stopping;
    jm_unlock(&jobs->orders);
    return goes_on;
}

static void *follow_jobs(void *argument) {
    struct jm_jobs *jobs = argument;
    const int64_t interval_ns = jobs->settings.interval_ns;
    survey(jobs);
    count_downtime(jobs);
    save(jobs, true);
    int64_t due_ns = jobs->surveyed_ns + interval_ns;
    while (wait_unless_stopped(jobs,
                               jobs->unpaid.count > 0 ? jm_min_ns(due_ns, jm_now_ns() + RETRY_NS) : due_ns)) {
        if (jm_now_ns() >= due_ns) {
            survey(jobs);
            due_ns = jm_max_ns(due_ns, jobs->surveyed_ns - interval_ns / 2) + interval_ns;
        }
        pay(jobs, false);
    }
    survey(jobs);
    int64_t cut_ns = 0; /* it tells the session what to wait for */
    if (jm_session_cut(jobs->accounts.session, "jobs", &cut_ns) == JM_OK) {
        (void)jm_session_settle(jobs->accounts.session);
    }
    pay(jobs, true);
    jm_lock(&jobs->orders);
    jobs->has_stopped = true;
    jm_wake_all(&jobs->orders);
    jm_unlock(&jobs->orders);
    return NULL;
}

static void restore(struct jm_jobs *jobs, const char *node) {
    struct jm_journal_reading reading;
    if (jm_journal_open(&jobs->journal, node, jobs->all, &reading) != JM_OK) {
        warn(jobs, "Jobs will not be saved: %s.", jm_last_error());
    } else if (reading.damaged_lines > 0) {
        warn(jobs,
             "%zu of the lines of %s, from line %zu on, are damaged and were left out; the file was kept "
             "with .damaged after its name.",
             reading.damaged_lines, jobs->journal.path, reading.first_damaged_line);
    }
    /* What they used while the agent was down is in no figure. */
    for (size_t i = 0; i < jobs->all->running.count; i++) {
        jobs->all->running.at[i]->is_partial |= jobs->all->running.at[i] != jobs->all->system;
    }
    /* No session outlives the machine, whatever number a new one has. */
    for (size_t i = 0; !reading.is_same_boot && i < jobs->all->running.count;) {
        struct jm_job_record *job = jobs->all->running.at[i];
        if (job->identity.kind == JM_JOB_PROCESS) {
            finish(jobs, job);
        }
        i += job->is_running;
    }
    struct jm_job_record *system = jobs->all->system;
    if (system->started_at == 0) {
        system->started_at = system->ended_at = jm_seconds(jm_now_ns() + jm_unix_offset_ns());
    }
}

static void release(struct jm_jobs *jobs) {
    jm_survey_close(&jobs->survey);
    jm_journal_close(&jobs->journal);
    jm_array_free(&jobs->accounts.devices);
    jm_array_free(&jobs->unpaid);
    jm_register_free(jobs->all);
    jm_monitor_destroy(&jobs->orders);
    free(jobs);
}

jm_status jm_jobs_open(jm_session *session, const struct jm_jobs_settings *settings,
                       struct jm_jobs **opened) {
    *opened = NULL;
    struct jm_jobs *jobs = calloc(1, sizeof *jobs);
    if (jobs == NULL || (jobs->all = jm_register_new()) == NULL) {
        free(jobs);
        return jm_fail_memory();
    }
    jobs->settings = *settings;
    jobs->quiet_ns = -JM_NEVER;
    jm_monitor_init(&jobs->orders);
    restore(jobs, session->roster.host);
    jm_status status = jm_survey_open(&jobs->survey, session, jobs->all, settings->interval_ns);
    status = status == JM_OK ? jm_accounts_open(&jobs->accounts, session, jobs->all, settings->interval_ns)
                             : status;
    jobs->surveyed_ns = jobs->accounts.cut_ns;
    if (status == JM_OK && !jm_thread_start(follow_jobs, jobs)) {
        status = jm_fail(JM_NO_MEMORY, "cannot start a thread: raise the limit on processes (ulimit -u)");
    }
    if (status != JM_OK) {
        release(jobs);
        return status;
    }
    *opened = jobs;
    return JM_OK;
}

void jm_jobs_close(struct jm_jobs *jobs) {
    if (jobs == NULL) {
        return;
    }
    jm_lock(&jobs->orders);
    jobs->is_stopping = true;
    jm_wake_all(&jobs->orders);
    while (!jobs->has_stopped) {
        jm_wait_until(&jobs->orders, jm_now_ns() + JM_S);
    }
    jm_unlock(&jobs->orders);
    release(jobs);
}

jm_status jm_jobs_json(struct jm_jobs *jobs, char **json) {
    jm_lock(&jobs->all->monitor);
    const jm_status status = jm_register_json(jobs->all, json);
    jm_unlock(&jobs->all->monitor);
    return status;
}

void jm_jobs_visit(struct jm_jobs *jobs, double finished_within_s, jm_job_visitor *visit, void *context) {
    struct jm_register *all = jobs->all;
    const double since = jm_seconds(jm_now_ns() + jm_unix_offset_ns()) - finished_within_s;
    jm_lock(&all->monitor);
    for (size_t i = 0; i < all->running.count; i++) {
        jm_job_show(all, all->running.at[i], false, visit, context);
    }
    for (size_t i = 0; i < all->finished.count; i++) {
        if (all->finished.at[i]->ended_at >= since) {
            jm_job_show(all, all->finished.at[i], false, visit, context);
        }
    }
    jm_unlock(&all->monitor);
}
