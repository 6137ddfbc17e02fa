/* Opens a session: finds the meters, starts reading them, and falls back on an estimate where allowed. */
#include <unistd.h>

#include "base/text.h"
#include "platform/clock.h"
#include "session/counting.h"
#include "session/discovery.h"
#include "session/recorder.h"
#include "session/session.h"
#include "session/tracked.h"
#include "session/warnings.h"

static const int64_t CLERK_GAP_NS = 500 * JM_MS;
static const int64_t RECORDING_CLERK_GAP_NS = 100 * JM_MS; /* what a kill may cost the recording */

/* Moves what was found into the session. */
static jm_status enrol(struct jm_session *session, struct jm_found *found) {
    struct jm_roster *roster = &session->roster;
    bool stored = true;
    for (size_t i = 0; i < found->notices.count; i++) {
        stored &= jm_array_push(&roster->notices, found->notices.at[i]);
    }
    size_t taken = 0;
    while (stored && taken < found->meters.count &&
           jm_array_push(&roster->meters, found->meters.at[taken]->info)) {
        stored = jm_sampler_add(session->sampler, found->meters.at[taken++]);
    }
    stored &= taken == found->meters.count;
    for (size_t i = 0; i < taken; i++) {
        found->meters.at[i] = NULL;
    }
    jm_found_free(found);
    return stored ? JM_OK
                  : jm_fail(JM_NO_MEMORY, "out of memory or threads: raise the limits (ulimit -v, -u)");
}

static bool is_metered(struct jm_session *session, bool cpu_only) {
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_meter_info *meter = &session->roster.meters.at[i];
        if (meter->counted &&
            (!cpu_only || meter->kind == JM_METER_CPU || meter->covers != JM_COVERS_DEVICE) &&
            jm_sampler_report(session->sampler, i).has_answered) {
            return true;
        }
    }
    return false;
}

static jm_status refuse_without_meters(struct jm_session *session, const struct jm_options *options) {
    char reasons[900] = "";
    jm_list_reasons(&session->roster, true, reasons, sizeof reasons);
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_meter_report report = jm_sampler_report(session->sampler, i);
        const size_t used = strlen(reasons);
        if (!report.has_answered) {
            jm_format_text(reasons + used, sizeof reasons - used, "%s%s: %s", used > 0 ? "; " : "",
                           session->roster.meters.at[i].name,
                           report.failure[0] != '\0' ? report.failure : "it does not answer");
        }
    }
    return jm_fail(JM_NO_METERS, "no %senergy meter can be read%s%s", options->request.want_cpu ? "" : "GPU ",
                   reasons[0] != '\0' ? ": " : "", reasons);
}

static bool choose_counted(struct jm_session *session, const struct jm_options *options) {
    bool *answers = calloc(session->roster.meters.count + 1, sizeof *answers);
    for (size_t i = 0; answers != NULL && i < session->roster.meters.count; i++) {
        answers[i] = jm_sampler_report(session->sampler, i).has_answered;
    }
    const bool stored = answers != NULL && jm_choose_counted(&session->roster, answers, &options->request);
    free(answers);
    return stored;
}

static jm_status find_meters(struct jm_session *session, const struct jm_options *options) {
    struct jm_found found;
    jm_status status = jm_discover(&options->request, &found);
    if (status == JM_OK && options->adapt_meters != NULL) {
        status = options->adapt_meters(&found, options->adapt_context);
    }
    if (status != JM_OK) {
        jm_found_free(&found);
        return status;
    }
    session->roster.origin_ns = jm_now_ns();
    status = enrol(session, &found);
    if (status != JM_OK) {
        return status;
    }
    jm_sampler_lead_in(session->sampler);
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        session->roster.meters.at[i].facts.counter_is_part_time =
            jm_sampler_report(session->sampler, i).finding.verdict.is_part_time;
    }
    if (!choose_counted(session, options)) {
        return jm_fail_memory();
    }
    const bool may_estimate = options->estimate != JM_ESTIMATE_NEVER && options->request.want_cpu;
    if (may_estimate && !is_metered(session, options->estimate == JM_ESTIMATE_CPU)) {
        status = jm_add_cpu_estimate(options->estimate_self, &found);
        const jm_status enrolled = enrol(session, &found);
        return status != JM_OK ? status : enrolled;
    }
    return is_metered(session, false) || session->is_examined ? JM_OK
                                                              : refuse_without_meters(session, options);
}

static void *keep_books(void *argument) {
    struct jm_session *session = argument;
    struct jm_marking *marking = &session->marking;
    for (bool is_closed = false; !is_closed;) {
        jm_session_lock_books(session);
        const int64_t due_ns =
            jm_now_ns() + (session->recorder != NULL ? RECORDING_CLERK_GAP_NS : CLERK_GAP_NS);
        jm_unlock(&session->books);
        jm_lock(&marking->monitor);
        while (!marking->is_closed && marking->queue.count < JM_QUEUE_TO_WAKE_CLERK &&
               jm_wait_until(&marking->monitor, due_ns)) {
        }
        is_closed = marking->is_closed;
        marking->has_clerk = !is_closed;
        if (is_closed) {
            jm_wake_all(&marking->monitor);
        }
        jm_unlock(&marking->monitor);
    }
    return NULL;
}

static void name_host(char *host, size_t size) {
    /* Slurm's name for the node is the one that its users see, and is unique where host names are not. */
    const char *node = getenv("SLURMD_NODENAME");
    if (node != NULL && node[0] != '\0') {
        jm_copy_text(host, size, node);
    } else if (gethostname(host, size - 1) != 0) {
        jm_copy_text(host, size, "unknown");
    }
    jm_repair_utf8(host);
}

static void join_cards(struct jm_session *session) {
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_meter_info *meter = &session->roster.meters.at[i];
        if (meter->kind == JM_METER_GPU && meter->counted) {
            jm_sharing_join(&session->sharing, meter);
        }
    }
    jm_session_note_sharing(session);
}

static jm_status start(struct jm_session *session, const struct jm_options *options) {
    session->roster.tariff = options->tariff;
    name_host(session->roster.host, sizeof session->roster.host);
    session->sampler = jm_sampler_new(options->interval_ns, session->is_examined);
    if (session->sampler == NULL ||
        !jm_array_push(&session->clock_settings, (struct jm_clock_setting){0, jm_unix_offset_ns()})) {
        return jm_fail_memory();
    }
    jm_status status =
        options->record_path[0] != '\0' ? jm_recorder_open(options->record_path, &session->recorder) : JM_OK;
    status = status == JM_OK ? find_meters(session, options) : status;
    status = status == JM_OK ? jm_session_start_timeline(session, options->trace) : status;
    if (status == JM_OK && !session->is_examined && !options->is_onlooker) {
        if (!options->estimate_self) {
            jm_sharing_watch_users(&session->sharing, session->roster.meters.at,
                                   session->roster.meters.count);
        }
        join_cards(session);
    }
    if (status == JM_OK && session->recorder != NULL) {
        status =
            jm_recorder_start(session->recorder, &session->roster, session->clock_settings.at[0].offset_ns);
    }
    if (status != JM_OK) {
        return status;
    }
    session->marking.is_closed = false;
    session->marking.has_clerk = true;
    if (!jm_thread_start(keep_books, session)) {
        session->marking.has_clerk = false;
        return jm_fail(JM_NO_MEMORY, "cannot start a thread: raise the limit on processes (ulimit -u)");
    }
    return JM_OK;
}

jm_status jm_session_open_with(const struct jm_options *options, bool examines, struct jm_session **session) {
    *session = jm_session_new();
    if (*session == NULL) {
        return jm_fail_memory();
    }
    (*session)->is_examined = examines;
    const jm_status status = start(*session, options);
    if (status != JM_OK) {
        if ((*session)->sampler != NULL) {
            jm_sampler_stop((*session)->sampler);
        }
        jm_session_free(*session);
        *session = NULL;
    }
    return status;
}

jm_status jm_session_open(const jm_options *options, jm_session **session) {
    if (session == NULL) {
        return jm_fail(JM_INVALID, "session must not be NULL");
    }
    *session = NULL;
    struct jm_options resolved;
    jm_status status = jm_options_resolve(options, &resolved);
    status = status == JM_OK ? jm_session_open_with(&resolved, false, session) : status;
    return status == JM_OK ? jm_tracked_start(session, &resolved) : status;
}
