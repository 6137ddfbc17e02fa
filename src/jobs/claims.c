#include "jobs/claims.h"

#include "base/units.h"

static const double LEAST_GUESSED_CORES = 0.05;
/* A card's busy reading trails its work by up to a second, and is read once or twice a second. */
static const int64_t AFTERGLOW_NS = 2 * JM_S;
static const float BUSY_PCT = 10, NOT_IDLE_PCT = 1;

enum weight { WORK, MEMORY };

static void claim(struct jm_interval *interval, struct jm_claim made) {
    (void)jm_array_push(&interval->claims, made);
}

void jm_claim_cpu(struct jm_interval *interval, const struct jm_membership *membership, double cpu_s) {
    const struct jm_register *jobs = membership->jobs;
    for (size_t i = 0; i < jobs->running.count; i++) {
        struct jm_job_record *job = jobs->running.at[i];
        const double share = cpu_s > 0 ? job->cpu_s / cpu_s : job == jobs->system;
        if (share > 0) {
            claim(interval, (struct jm_claim){job, JM_ALL_BUT_GPUS, share, .by = JM_BY_CPU_TIME});
        }
    }
}

void jm_enrol_users(struct jm_membership *membership, struct jm_job_card *card) {
    bool is_any_visible = false;
    for (size_t i = 0; i < card->users.list.count; i++) {
        struct jm_job_record *job = jm_membership_of_user(membership, card->users.list.at[i].pid);
        is_any_visible |= job != NULL;
        if (job != NULL && card->watch != NULL) {
            job->listed_tick = membership->tick;
        }
    }
    card->used_ns = is_any_visible ? membership->now_ns : card->used_ns;
    if (is_any_visible || card->users.list.count == 0 || card->users.has_failed) {
        card->hidden_since_ns = 0;
    } else if (card->hidden_since_ns == 0) {
        card->hidden_since_ns = membership->now_ns;
    }
}

/* The jobs on a card, as claims whose shares are yet to be set. */
struct contest {
    struct jm_interval *interval;
    struct jm_claim model;
    size_t first;
    double totals[2];
    bool has_visible;
};

static void enter(struct contest *contest, struct jm_job_record *job, const struct jm_gpu_user *user,
                  double presence) {
    struct jm_interval *interval = contest->interval;
    size_t i = contest->first;
    while (i < interval->claims.count && interval->claims.at[i].job != job) {
        i++;
    }
    if (i == interval->claims.count) {
        contest->model.job = job;
        claim(interval, contest->model);
        job->weights[WORK] = job->weights[MEMORY] = 0;
    }
    job->weights[WORK] += presence * user->work;
    job->weights[MEMORY] += presence * user->memory_bytes;
    contest->totals[WORK] += presence * user->work;
    contest->totals[MEMORY] += presence * user->memory_bytes;
}

static struct jm_job_record *job_of(const struct jm_membership *membership, int32_t pid) {
    const struct jm_process *process = jm_process_find(&membership->processes, pid);
    return process != NULL && !process->is_kernels ? process->job : NULL;
}

static void enter_users(struct contest *contest, const struct jm_membership *membership,
                        const struct jm_job_card *card) {
    for (size_t i = 0; i < card->users.list.count; i++) {
        const struct jm_gpu_user *user = &card->users.list.at[i];
        struct jm_job_record *job = job_of(membership, user->pid);
        contest->has_visible |= job != NULL;
        /* One that ended while the driver was being asked is on the list, but in no sample. */
        const struct jm_process *process = jm_process_find(&membership->processes, user->pid);
        const struct jm_gpu_user *before = jm_gpu_user_find(&card->earlier, user->pid);
        const bool has_just_ended = user->work == 0 && before != NULL && process != NULL && process->is_gone;
        enter(contest, job != NULL ? job : membership->jobs->system, has_just_ended ? before : user, 1);
    }
    /* One that has left was there for half the interval, on average. */
    for (size_t i = 0; i < card->earlier.count; i++) {
        const struct jm_gpu_user *user = &card->earlier.at[i];
        struct jm_job_record *job = job_of(membership, user->pid);
        if (job != NULL && jm_gpu_user_find(&card->users.list, user->pid) == NULL) {
            contest->has_visible = true;
            enter(contest, job, user, 0.5);
        }
    }
}

static void share_out(const struct contest *contest, enum weight weight, enum jm_attribution by) {
    for (size_t i = contest->first; i < contest->interval->claims.count; i++) {
        struct jm_claim *entered = &contest->interval->claims.at[i];
        entered->share = by == JM_BY_WHOLE_GPU ? 1 : entered->job->weights[weight] / contest->totals[weight];
        entered->by = by;
    }
}

static struct jm_job_record *busiest_job(const struct jm_membership *membership, double cpu_s) {
    const struct jm_register *jobs = membership->jobs;
    for (size_t i = 0; i < jobs->running.count; i++) {
        struct jm_job_record *job = jobs->running.at[i];
        if (job->cpu_s > cpu_s / 2 && job->cpu_s >= LEAST_GUESSED_CORES * membership->elapsed_s) {
            return job;
        }
    }
    return jobs->system;
}

static void guess(struct contest *contest, const struct jm_membership *membership,
                  const struct jm_job_card *card, double cpu_s) {
    /* Some drivers list nobody in a container, however busy the card is. */
    const bool seems_unused = card->users.is_listed && card->users.list.count == 0 && !contest->has_visible;
    const bool has_just_emptied =
        !contest->has_visible && card->used_ns != 0 && membership->now_ns - card->used_ns < AFTERGLOW_NS;
    struct jm_claim made = contest->model;
    made.job = has_just_emptied ? membership->jobs->system : busiest_job(membership, cpu_s);
    /* A job that the driver lists on another card would be in this card's list too. */
    if (card->watch != NULL && card->users.is_listed && !contest->has_visible &&
        made.job->listed_tick == membership->tick) {
        made.job = membership->jobs->system;
    }
    made.by = has_just_emptied ? JM_BY_WHOLE_GPU : JM_BY_CPU_GUESS;
    made.share = 1;
    made.least_busy_pct = seems_unused ? BUSY_PCT : NOT_IDLE_PCT;
    made.needs_busy_reading = seems_unused;
    contest->interval->claims.count = contest->first;
    claim(contest->interval, made);
}

void jm_claim_card(struct jm_interval *interval, const struct jm_membership *membership,
                   const struct jm_job_card *card, double cpu_s) {
    struct contest contest = {interval,
                              {.meter = card->meter, .has_failed = card->users.has_failed},
                              .first = interval->claims.count};
    enter_users(&contest, membership, card);
    /* An empty card reports no work, but those who have just left it had their own. */
    const bool has_work = card->users.has_work || card->users.list.count == 0;
    const bool is_alone = interval->claims.count == contest.first + 1;
    if (contest.has_visible && is_alone && card->users.is_listed) {
        share_out(&contest, WORK, JM_BY_WHOLE_GPU);
    } else if (contest.has_visible && has_work && contest.totals[WORK] > 0) {
        share_out(&contest, WORK, card->watch != NULL ? JM_BY_SM_TIME : JM_BY_BUSY_TIME);
    } else if (contest.has_visible && contest.totals[MEMORY] > 0) {
        share_out(&contest, MEMORY, JM_BY_MEMORY_SHARE);
    } else {
        guess(&contest, membership, card, cpu_s);
    }
}
