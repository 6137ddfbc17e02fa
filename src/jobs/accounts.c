#include "jobs/accounts.h"

#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "session/session.h"

static const int64_t PATIENCE_NS = 4 * JM_S;
/* After this process was stopped, every meter seems silent until its thread has run. */
static const int64_t PATIENCE_WITH_SILENCE_NS = 500 * JM_MS;
static const uint16_t FAILURES = JM_FLAG_UNMEASURED | JM_FLAG_LOST | JM_FLAG_COUNTER_FAILED | JM_FLAG_RESET;

jm_status jm_accounts_open(struct jm_accounts *accounts, jm_session *session, struct jm_register *jobs,
                           int64_t interval_ns) {
    *accounts = (struct jm_accounts){.session = session, .jobs = jobs, .interval_ns = interval_ns};
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_meter_info *meter = &session->roster.meters.at[i];
        const bool is_gpu = meter->kind == JM_METER_GPU;
        const int device = meter->counted ? jm_register_device(jobs, meter->name, is_gpu) : 0;
        const struct jm_account account = {.meter = i, .device = (size_t)device, .is_gpu = is_gpu};
        if (meter->counted && (device < 0 || jm_job_part(jobs->system, account.device) == NULL ||
                               !jm_array_push(&accounts->devices, account))) {
            return jm_fail_memory();
        }
    }
    /* The timeline keeps the total since a cut for as long as it keeps the cut. */
    return jm_session_cut(session, "jobs", &accounts->cut_ns);
}

static bool is_covered(const struct jm_accounts *accounts, struct jm_timeline *timeline, int64_t until_ns) {
    const int64_t age_ns = timeline->now_ns - until_ns;
    jm_timeline_refresh(timeline, until_ns);
    for (size_t i = 0; age_ns < PATIENCE_NS && i < accounts->devices.count; i++) {
        const struct jm_model *model = &timeline->meters.at[accounts->devices.at[i].meter].model;
        if (model->fitted.covered_ns < until_ns &&
            (age_ns < PATIENCE_WITH_SILENCE_NS || !jm_model_is_silent(model, timeline->now_ns))) {
            return false;
        }
    }
    return true;
}

/* Only what the meter has seen: a prediction could not be taken back. */
static struct jm_tally measure(const struct jm_timeline *timeline, size_t meter, struct jm_span span) {
    const struct jm_stay stay = {jm_max_ns(span.from_ns, timeline->folded_ns), span.to_ns, 1};
    struct jm_tally tally = {0};
    if (stay.from_ns < stay.to_ns) {
        jm_model_tally(&timeline->meters.at[meter].model, &timeline->ledger.schedule,
                       (struct jm_question){.stays = &stay, .count = 1}, false, &tally);
    }
    return tally;
}

/* Others may cut the session too, and only the latest cuts are kept, so the base moves up as they fold. */
static void read_totals(struct jm_accounts *accounts, const struct jm_timeline *timeline, int64_t until_ns) {
    const struct jm_cut *cuts = timeline->ledger.cuts.at;
    const size_t cut_count = timeline->ledger.cuts.count;
    const struct jm_span span = {accounts->cut_ns, until_ns};
    for (size_t i = 0; i < accounts->devices.count; i++) {
        struct jm_account *account = &accounts->devices.at[i];
        double open_j = measure(timeline, account->meter, span).energy_j;
        for (size_t cut = 0; cut < cut_count; cut++) {
            const bool is_closed = cut + 1 < cut_count && cuts[cut + 1].at_ns <= timeline->folded_ns;
            if (cuts[cut].at_ns >= span.from_ns && cuts[cut].past != NULL) {
                *(is_closed ? &account->base_j : &open_j) += cuts[cut].past->meters[account->meter].energy_j;
            }
        }
        account->total_j = account->base_j + open_j;
    }
    for (size_t cut = 0; cut < cut_count && cuts[cut].at_ns <= timeline->folded_ns; cut++) {
        accounts->cut_ns = jm_max_ns(accounts->cut_ns, cuts[cut].at_ns);
    }
}

static bool read_meters(struct jm_accounts *accounts, struct jm_span span, bool is_forced) {
    struct jm_timeline *timeline = &accounts->session->timeline;
    jm_session_lock_books(accounts->session);
    const bool is_ready = is_covered(accounts, timeline, span.to_ns) || is_forced;
    if (is_ready) {
        read_totals(accounts, timeline, span.to_ns);
        for (size_t i = 0; i < accounts->devices.count; i++) {
            accounts->devices.at[i].tally = measure(timeline, accounts->devices.at[i].meter, span);
        }
    }
    jm_unlock(&accounts->session->books);
    return is_ready;
}

static struct jm_job_part *credit(struct jm_account *account, struct jm_job_record *job,
                                  enum jm_attribution by, double joules) {
    struct jm_job_part *part = jm_job_part(job, account->device);
    if (part != NULL && joules > 0) {
        part->energy_j += joules;
        account->paid_j += joules;
        job->attribution_j[by] += joules;
        job->is_estimated |= account->tally.method == JM_METHOD_ESTIMATE;
        job->is_unsaved = true;
    }
    return part;
}

static enum jm_attribution unclaimed_label(const struct jm_account *account) {
    return account->is_gpu ? JM_BY_WHOLE_GPU : JM_BY_CPU_TIME;
}

/* A counter that answers again holds the energy of its silence, which belongs to those who were there then.
 */
static void pay_arrears(const struct jm_accounts *accounts, struct jm_account *account) {
    const double arrears_j = account->total_j - account->paid_j - account->tally.energy_j;
    const double before_j = account->paid_j;
    for (size_t i = 0; i < accounts->jobs->running.count; i++) {
        struct jm_job_record *job = accounts->jobs->running.at[i];
        for (size_t j = 0; j < job->parts.count; j++) {
            struct jm_job_part *part = &job->parts.at[j];
            if (part->device == account->device && part->unpaid_s > 0) {
                const double due_j = fmin(arrears_j * part->unpaid_s / account->unpaid_s,
                                          arrears_j - (account->paid_j - before_j));
                credit(account, job, part->unpaid_by, due_j);
                part->unpaid_s = 0;
            }
        }
    }
    /* The part of the jobs that have finished meanwhile. */
    credit(account, accounts->jobs->system, unclaimed_label(account),
           arrears_j - (account->paid_j - before_j));
    account->unpaid_s = 0;
}

static bool guess_holds(const struct jm_claim *claim, const struct jm_health_tally *health) {
    const bool is_known = health->readings > 0 && !isnan(health->mean[JM_BUSY_PCT]);
    return is_known ? health->mean[JM_BUSY_PCT] >= claim->least_busy_pct : !claim->needs_busy_reading;
}

static void pay_claims(const struct jm_accounts *accounts, struct jm_account *account,
                       const struct jm_interval *interval) {
    const struct jm_tally *tally = &account->tally;
    const bool has_failed = (tally->flags & FAILURES) != 0;
    const double silent_s =
        tally->flags & JM_FLAG_UNMEASURED ? jm_seconds(interval->span.to_ns - interval->span.from_ns) : 0;
    if (account->unpaid_s > 0 && (silent_s == 0 || tally->energy_j > 0)) {
        pay_arrears(accounts, account);
    }
    account->unpaid_s += silent_s;
    /* A later fit may lower what an earlier interval was paid. The next ones then get that much less. */
    const double due_j = fmax(account->total_j - account->paid_j, 0);
    for (size_t i = 0; i < interval->claims.count; i++) {
        const struct jm_claim *claim = &interval->claims.at[i];
        if (claim->meter != (account->is_gpu ? account->meter : JM_ALL_BUT_GPUS)) {
            continue;
        }
        const bool holds = guess_holds(claim, &tally->health);
        struct jm_job_record *job = holds ? claim->job : accounts->jobs->system;
        const enum jm_attribution by = holds ? claim->by : unclaimed_label(account);
        struct jm_job_part *part = claim->share > 0 ? credit(account, job, by, claim->share * due_j) : NULL;
        if (part != NULL && silent_s > 0) {
            part->unpaid_s += (float)(claim->share * silent_s);
            part->unpaid_by = (uint8_t)by;
        }
        job->random_var += claim->share * claim->share * (tally->random_var + tally->separation_var);
        job->scale_sd_j += claim->share * tally->scale_sd_j;
        job->failed_tick = has_failed || claim->has_failed ? interval->tick : job->failed_tick;
    }
    struct jm_job_record *system = accounts->jobs->system;
    if (account->total_j - account->paid_j > 1e-9 * account->total_j) {
        credit(account, system, unclaimed_label(account), account->total_j - account->paid_j);
    }
    system->failed_tick = has_failed ? interval->tick : system->failed_tick;
}

static void add_coverage(const struct jm_accounts *accounts, const struct jm_interval *interval) {
    const int64_t length_ns = interval->span.to_ns - interval->span.from_ns;
    for (size_t i = 0; i < accounts->jobs->running.count; i++) {
        struct jm_job_record *job = accounts->jobs->running.at[i];
        if (job->first_tick != 0 && job->first_tick <= interval->tick && interval->tick <= job->seen_tick) {
            const bool has_failed = interval->has_failed || job->failed_tick == interval->tick;
            job->wall_s += jm_seconds(length_ns);
            job->covered_s += has_failed ? 0 : jm_seconds(jm_min_ns(length_ns, 2 * accounts->interval_ns));
            job->ended_at = fmax(job->ended_at, interval->ended_at);
        }
    }
}

bool jm_accounts_pay(struct jm_accounts *accounts, const struct jm_interval *interval, bool is_forced) {
    if (!read_meters(accounts, interval->span, is_forced)) {
        return false;
    }
    jm_lock(&accounts->jobs->monitor);
    for (size_t i = 0; i < accounts->devices.count; i++) {
        pay_claims(accounts, &accounts->devices.at[i], interval);
    }
    add_coverage(accounts, interval);
    jm_unlock(&accounts->jobs->monitor);
    return true;
}
