/* A session's books: they take in the marks and readings, and wait for the meters. */
#include "session/session.h"

#include "base/error.h"
#include "platform/clock.h"
#include "session/recorder.h"
#include "session/tracked.h"
#include "timeline/crosscheck.h"
#include "timeline/search.h"

static const int64_t LONGEST_SETTLE_NS = 2 * JM_S;
static const int64_t SETTLE_RECHECK_NS = 100 * JM_MS;
enum { MOST_CLOCK_SETTINGS = 256 };

struct jm_session *jm_session_new(void) {
    struct jm_session *session = calloc(1, sizeof *session);
    if (session != NULL) {
        session->process_generation = jm_process_generation();
        session->marking.is_closed = true;
        jm_monitor_init(&session->marking.monitor);
        jm_monitor_init(&session->closing);
        jm_monitor_init(&session->books);
    }
    return session;
}

jm_status jm_session_start_timeline(struct jm_session *session, bool traced) {
    bool started = jm_timeline_start(&session->timeline, session->roster.origin_ns);
    for (size_t i = 0; started && i < session->roster.meters.count; i++) {
        const struct jm_meter_info *meter = &session->roster.meters.at[i];
        started = jm_timeline_add_meter(&session->timeline, &meter->facts, meter->counted,
                                        traced && meter->counted);
    }
    return started ? JM_OK : jm_fail_memory();
}

void jm_session_note_sharing(struct jm_session *session) {
    struct jm_notice notice;
    while (jm_sharing_check(&session->sharing, &notice)) {
        (void)jm_array_push(&session->roster.notices, notice);
    }
}

jm_status jm_session_check(const struct jm_session *session) {
    if (session == NULL) {
        return jm_fail(JM_INVALID, "session must not be NULL");
    }
    if (session->process_generation != jm_process_generation()) {
        return jm_fail(JM_FORKED, "the session belongs to the parent process: open a new one in this child");
    }
    return JM_OK;
}

double jm_session_unix_s(const struct jm_session *session, int64_t at_ns) {
    const size_t setting = jm_last_up_to(&session->clock_settings, since_ns, at_ns);
    return jm_seconds(at_ns + session->clock_settings.at[setting].offset_ns);
}

static void follow_wall_clock(struct jm_session *session, int64_t since_ns) {
    const struct jm_clock_setting setting = {since_ns, jm_unix_offset_ns()};
    if (llabs(setting.offset_ns - jm_array_last(&session->clock_settings)->offset_ns) > 5 * JM_MS) {
        session->clock_settings.count -= session->clock_settings.count == MOST_CLOCK_SETTINGS;
        (void)jm_array_push(&session->clock_settings, setting);
    }
}

void jm_session_lock_books(struct jm_session *session) {
    jm_lock(&session->books);
    struct jm_timeline *timeline = &session->timeline;
    if (timeline->is_closed) {
        return;
    }
    /* Readings first, so that no reading is entered before a mark that came earlier. */
    session->news_count = jm_sampler_collect(session->sampler, &session->drained_readings);
    jm_lock(&session->marking.monitor);
    const jm_marks marks = session->marking.queue;
    session->marking.queue = session->drained_marks;
    session->marking.queue.count = 0;
    const int64_t now_ns = jm_now_ns();
    jm_unlock(&session->marking.monitor);
    session->drained_marks = marks;

    follow_wall_clock(session, timeline->now_ns);
    if (session->recorder != NULL) {
        jm_recorder_add(session->recorder, &session->marking.names, &marks, &session->drained_readings);
    }
    for (size_t i = 0; i < marks.count; i++) {
        jm_timeline_mark(timeline, &marks.at[i]);
    }
    for (size_t i = 0; i < session->drained_readings.count; i++) {
        const struct jm_metered_reading *entry = &session->drained_readings.at[i];
        jm_timeline_read(timeline, entry->meter, &entry->reading);
    }
    timeline->now_ns = jm_max_ns(timeline->now_ns, now_ns);
}

static int64_t awaited_ns(struct jm_session *session) {
    jm_lock(&session->marking.monitor);
    const int64_t at_ns = session->marking.awaited_ns;
    jm_unlock(&session->marking.monitor);
    return at_ns;
}

/* Returns with the books locked. */
static void settle(struct jm_session *session) {
    const int64_t wanted_ns = awaited_ns(session);
    const int64_t limit_ns = jm_now_ns() + LONGEST_SETTLE_NS;
    jm_session_lock_books(session);
    if (session->timeline.is_closed || wanted_ns == 0) {
        return;
    }
    jm_sampler_hurry(session->sampler, wanted_ns);
    bool is_late = jm_timeline_final_ns(&session->timeline) < wanted_ns;
    while ((is_late || jm_sampler_owes_anchor(session->sampler, wanted_ns)) && jm_now_ns() < limit_ns &&
           !session->timeline.is_closed) {
        const uint64_t news_count = session->news_count;
        jm_unlock(&session->books);
        jm_sampler_await_news(session->sampler, news_count,
                              jm_min_ns(jm_now_ns() + SETTLE_RECHECK_NS, limit_ns));
        jm_session_lock_books(session);
        is_late = jm_timeline_final_ns(&session->timeline) < wanted_ns;
    }
    jm_sampler_relax(session->sampler);
    session->settle_timed_out = is_late;
    /* The closing anchor may have come since the last look at the books. */
    jm_unlock(&session->books);
    jm_session_lock_books(session);
}

jm_status jm_session_lock_settled_books(struct jm_session *session) {
    const jm_status status = jm_session_check(session);
    if (status == JM_OK) {
        settle(session);
        jm_timeline_refit(&session->timeline);
    }
    return status;
}

jm_status jm_session_settle(jm_session *session) {
    const jm_status status = jm_session_lock_settled_books(session);
    if (status == JM_OK) {
        jm_unlock(&session->books);
    }
    return status;
}

/* Short work may fall wholly in a counter's blind time and leave no sign of it, so the finding is kept. */
static void remember_blind_time(struct jm_session *session) {
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const enum jm_watchfulness found =
            jm_counter_watchfulness(&session->timeline.meters.at[i].model.track);
        struct jm_verdict verdict = jm_sampler_report(session->sampler, i).finding.verdict;
        if (found == (verdict.is_part_time ? JM_FULL_TIME : JM_PART_TIME)) {
            verdict.is_part_time = found == JM_PART_TIME;
            jm_card_remember(&session->roster.meters.at[i], verdict);
        }
    }
}

static void finish_recording(struct jm_session *session, struct jm_recorder *recorder) {
    struct jm_notice failure;
    if (recorder != NULL && !jm_recorder_finish(recorder, &failure)) {
        jm_lock(&session->books);
        (void)jm_array_push(&session->roster.notices, failure);
        jm_unlock(&session->books);
    }
}

jm_status jm_session_close(jm_session *session) {
    const jm_status status = jm_session_check(session);
    if (status != JM_OK) {
        return status;
    }
    jm_lock(&session->closing);
    if (jm_session_stop_marks(session)) {
        jm_tracked_end(session);
        settle(session);
        jm_session_note_sharing(session);
        jm_sharing_leave(&session->sharing);
        session->timeline.is_closed = true;
        jm_timeline_refit(&session->timeline);
        remember_blind_time(session);
        struct jm_recorder *recorder = session->recorder;
        session->recorder = NULL;
        jm_unlock(&session->books);
        finish_recording(session, recorder);
        jm_sampler_stop(session->sampler);
        jm_tracked_save(session);
    }
    jm_unlock(&session->closing);
    return JM_OK;
}

void jm_session_free(jm_session *session) {
    /* In a forked child any lock may be held for good, so the copy is left as it is. */
    if (session == NULL || jm_session_close(session) != JM_OK || !jm_tracked_release(session)) {
        return;
    }
    struct jm_marking *marking = &session->marking;
    jm_lock(&marking->monitor);
    while (marking->has_clerk) {
        jm_wait_until(&marking->monitor, jm_now_ns() + JM_S);
    }
    jm_unlock(&marking->monitor);
    jm_sharing_leave(&session->sharing);
    jm_recorder_discard(session->recorder);
    jm_sampler_release(session->sampler);
    jm_timeline_free(&session->timeline);
    jm_names_free(&marking->names);
    jm_array_free(&marking->queue);
    jm_array_free(&marking->open_phases);
    jm_array_free(&marking->free_slots);
    jm_array_free(&session->drained_marks);
    jm_array_free(&session->drained_readings);
    jm_array_free(&session->clock_settings);
    jm_array_free(&session->roster.meters);
    jm_array_free(&session->roster.notices);
    jm_monitor_destroy(&marking->monitor);
    jm_monitor_destroy(&session->closing);
    jm_monitor_destroy(&session->books);
    free(session);
}
