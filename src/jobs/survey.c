#include "jobs/survey.h"

#include <errno.h>

#include "base/error.h"
#include "base/units.h"
#include "platform/clock.h"
#include "session/session.h"

static const int64_t LONGEST_WAIT_NS = 500 * JM_MS;

jm_status jm_survey_open(struct jm_survey *survey, const jm_session *session, struct jm_register *jobs,
                         int64_t interval_ns) {
    *survey = (struct jm_survey){.membership.jobs = jobs, .interval_ns = interval_ns};
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_meter_info *meter = &session->roster.meters.at[i];
        if (meter->counted && meter->kind == JM_METER_GPU) {
            if (!jm_array_push(&survey->cards, (struct jm_job_card){.info = *meter, .meter = i})) {
                return jm_fail_memory();
            }
            jm_array_last(&survey->cards)->watch = jm_user_watch_start(meter);
        }
    }
    return JM_OK;
}

/* A card that does not answer in time keeps the users that it had. */
static void ask_cards(struct jm_survey *survey, int64_t now_ns) {
    for (size_t i = 0; i < survey->cards.count; i++) {
        struct jm_job_card *card = &survey->cards.at[i];
        card->earlier.count = 0;
        for (size_t j = 0; j < card->users.list.count; j++) {
            (void)jm_array_push(&card->earlier, card->users.list.at[j]);
        }
        if (card->watch != NULL) {
            jm_user_watch_ask(card->watch);
        }
    }
    const int64_t until_ns = now_ns + jm_min_ns(survey->interval_ns * 3 / 4, LONGEST_WAIT_NS);
    for (size_t i = 0; i < survey->cards.count; i++) {
        struct jm_job_card *card = &survey->cards.at[i];
        if (card->watch == NULL) {
            continue;
        }
        if (jm_user_watch_take(card->watch, until_ns, &card->answer) && !card->answer.has_failed) {
            const struct jm_gpu_users spare = card->users;
            card->users = card->answer;
            card->answer = spare;
        } else {
            card->users.has_failed = true;
        }
        for (size_t j = 0; j < card->users.list.count; j++) {
            struct jm_process *user =
                jm_process_find(&survey->membership.processes, card->users.list.at[j].pid);
            if (user != NULL) {
                user->is_due = true;
            }
        }
    }
}

struct jm_interval jm_survey_take(struct jm_survey *survey, int64_t from_ns) {
    struct jm_membership *membership = &survey->membership;
    const int64_t now_ns = jm_now_ns();
    struct jm_interval interval = {
        ++membership->tick, {from_ns, now_ns}, .ended_at = jm_seconds(now_ns + jm_unix_offset_ns())};
    membership->now_ns = now_ns;
    membership->elapsed_s = jm_seconds(now_ns - from_ns);
    membership->from_unix_s = interval.ended_at - membership->elapsed_s;

    /* The cards first, so that each process that they list is in the scan. */
    ask_cards(survey, now_ns);
    interval.has_failed = !jm_processes_scan(&membership->processes, now_ns);
    survey->scan_error = interval.has_failed ? errno : 0;
    jm_membership_update(membership);
    jm_drm_survey(&survey->drm, &membership->processes, &survey->cards, now_ns);
    for (size_t i = 0; i < survey->cards.count; i++) {
        jm_enrol_users(membership, &survey->cards.at[i]);
    }
    const double cpu_s = jm_membership_tally(membership);
    jm_claim_cpu(&interval, membership, cpu_s);
    for (size_t i = 0; i < survey->cards.count; i++) {
        jm_claim_card(&interval, membership, &survey->cards.at[i], cpu_s);
    }
    return interval;
}

void jm_survey_close(struct jm_survey *survey) {
    for (size_t i = 0; i < survey->cards.count; i++) {
        struct jm_job_card *card = &survey->cards.at[i];
        jm_user_watch_stop(card->watch);
        jm_array_free(&card->users.list);
        jm_array_free(&card->answer.list);
        jm_array_free(&card->earlier);
    }
    jm_array_free(&survey->cards);
    jm_drm_free(&survey->drm);
    jm_processes_free(&survey->membership.processes);
}
