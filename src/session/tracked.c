#include "session/tracked.h"

#include <stdatomic.h>

#include "base/text.h"
#include "platform/clock.h"
#include "session/json.h"
#include "session/result.h"
#include "tracking/tracker.h"

/* The sessions to close at exit. It takes no lock, which a fork could leave held; slots are reused. */
struct slot {
    _Atomic(struct jm_session *) session;
    struct slot *next;
};

static _Atomic(struct slot *) slots;
static atomic_bool is_exiting;

struct jm_tracked {
    struct jm_tracker *tracker;
    struct slot *slot;
    char name[sizeof((struct jm_options *)0)->name];
    bool has_sibling_ranks;
    json_t *report; /* once it is closed */
};

static void close_all(void) {
    is_exiting = true;
    for (struct slot *slot = slots; slot != NULL; slot = slot->next) {
        struct jm_session *session = atomic_exchange(&slot->session, NULL);
        if (session != NULL) {
            jm_session_close(session);
        }
    }
}

static struct slot *take_slot(struct jm_session *session) {
    for (struct slot *slot = slots; slot != NULL && !is_exiting; slot = slot->next) {
        struct jm_session *none = NULL;
        if (atomic_compare_exchange_strong(&slot->session, &none, session)) {
            return slot;
        }
    }
    struct slot *slot = calloc(1, sizeof *slot);
    if (slot != NULL) {
        slot->session = session;
        while (!atomic_compare_exchange_weak(&slots, &slot->next, slot)) {
        }
        if (slot->next == NULL) {
            atexit(close_all);
        }
    }
    return slot;
}

static uint64_t count_in(const char *variable) {
    const char *text = getenv(variable);
    uint64_t count = 0;
    return text != NULL && jm_parse_unsigned(text, &count) ? count : 0;
}

static bool has_sibling_ranks(void) {
    return count_in("LOCAL_WORLD_SIZE") > 1 || count_in("OMPI_COMM_WORLD_LOCAL_SIZE") > 1 ||
           count_in("MPI_LOCALNRANKS") > 1 ||
           count_in("SLURM_STEP_NUM_TASKS") > count_in("SLURM_STEP_NUM_NODES");
}

static void bound_run(struct jm_session *session, int64_t at_ns) {
    jm_session_lock_books(session);
    session->timeline.ran_out_of_memory |= !jm_ledger_bound_whole(&session->timeline.ledger, at_ns);
    session->timeline.now_ns = jm_max_ns(session->timeline.now_ns, at_ns);
    jm_timeline_forget_fits(&session->timeline);
    jm_unlock(&session->books);
}

static jm_status start(struct jm_session *session, const struct jm_options *options) {
    struct jm_tracked *tracked = calloc(1, sizeof *tracked);
    jm_status status =
        tracked != NULL ? jm_tracker_open(options->project, &tracked->tracker) : jm_fail_memory();
    if (status == JM_OK && (tracked->slot = take_slot(session)) == NULL) {
        jm_tracker_close(tracked->tracker);
        status = jm_fail_memory();
    }
    if (status != JM_OK) {
        free(tracked);
        return status;
    }
    jm_copy_text(tracked->name, sizeof tracked->name, options->name[0] != '\0' ? options->name : "session");
    tracked->has_sibling_ranks = has_sibling_ranks();
    const int64_t read_ns = jm_sampler_read_at_mark(session->sampler, 0, false);
    jm_lock(&session->closing);
    bound_run(session, read_ns != 0 ? read_ns : jm_now_ns());
    session->tracked = tracked;
    jm_unlock(&session->closing);
    return JM_OK;
}

jm_status jm_tracked_start(struct jm_session **session, const struct jm_options *options) {
    const jm_status status = options->project[0] != '\0' ? start(*session, options) : JM_OK;
    if (status != JM_OK) {
        jm_session_free(*session);
        *session = NULL;
    }
    return status;
}

void jm_tracked_end(struct jm_session *session) {
    if (session->tracked == NULL) {
        return;
    }
    jm_lock(&session->marking.monitor);
    const int64_t end_ns = session->marking.awaited_ns = jm_now_ns();
    jm_unlock(&session->marking.monitor);
    jm_sampler_read_at_mark(session->sampler, end_ns, false);
    bound_run(session, end_ns);
}

static bool label_shared_cpu(struct jm_result *result) {
    bool counts_whole_cpu = false;
    for (size_t i = 0; i < result->device_count; i++) {
        const struct jm_result_meter *meter = &result->meters[i];
        counts_whole_cpu |= meter->kind != JM_METER_GPU && meter->tally.method != JM_METHOD_ESTIMATE;
    }
    return !counts_whole_cpu ||
           jm_warn(&result->warnings, "ranks_shared",
                   "Several ranks run on this node, and each that tracks counts the whole CPU: do not add "
                   "their runs up. Track one rank of each node, or use joulemark run --track.");
}

static json_t *whole_json(struct jm_session *session) {
    const struct jm_tracked *tracked = session->tracked;
    jm_session_lock_books(session);
    struct jm_phase_entry whole = session->timeline.ledger.whole;
    whole.name = JM_OTHER_NAME;
    struct jm_result *result = jm_result_of_phase(session, &whole);
    jm_unlock(&session->books);
    json_t *json = NULL;
    if (result != NULL && (!tracked->has_sibling_ranks || label_shared_cpu(result))) {
        /* It is attributed as a command is, but has no exit code. */
        result->is_command = true;
        json = jm_result_to_json(result);
    }
    jm_result_free(result);
    json_object_set_new(json, "exit_code", json_null());
    json_object_set_new(json, "name", jm_json_text(tracked->name));
    return json;
}

static json_t *run_json(struct jm_session *session) {
    json_t *run = whole_json(session);
    jm_summary *summary = NULL;
    char *text = NULL;
    if (jm_session_summary(session, &summary) != JM_OK || jm_summary_json(summary, &text) != JM_OK ||
        json_object_set_new(run, "summary", json_loads(text, 0, NULL)) != 0) {
        json_decref(run);
        run = NULL;
    }
    jm_text_free(text);
    jm_summary_free(summary);
    return run;
}

void jm_tracked_save(struct jm_session *session) {
    struct jm_tracked *tracked = session->tracked;
    if (tracked == NULL) {
        return;
    }
    struct jm_receipt receipt = {0};
    struct jm_delivery delivery = {0};
    char sentence[1400], link[1024] = "";
    json_t *run = run_json(session), *messages = json_array();
    if ((run != NULL ? jm_tracker_save(tracked->tracker, run, &receipt) : jm_fail_memory()) != JM_OK) {
        jm_format_text(sentence, sizeof sentence, "warning: the run was not saved on this machine: %s",
                       jm_last_error());
        json_array_append_new(messages, jm_json_text(sentence));
    } else if (!is_exiting) { /* by then the TLS library may have shut down */
        jm_tracker_send(tracked->tracker, &receipt, &delivery);
    }
    json_decref(run);
    if (delivery.problem[0] != '\0') {
        jm_format_text(sentence, sizeof sentence, "warning: %s", delivery.problem);
        json_array_append_new(messages, jm_json_text(sentence));
    }
    if (receipt.is_stored || receipt.is_sent) {
        jm_tracker_link(tracked->tracker, &receipt, false, link, sizeof link);
        jm_tracker_announce(tracked->tracker, &receipt, 1, sentence, sizeof sentence);
        json_array_append_new(messages, jm_json_text(sentence));
    }
    tracked->report = json_pack("{ss sb sb so so}", "id", receipt.id, "stored", receipt.is_stored, "sent",
                                receipt.is_sent, "link", jm_json_text_or_null(link), "messages", messages);
}

bool jm_tracked_release(struct jm_session *session) {
    struct jm_tracked *tracked = session->tracked;
    if (tracked == NULL) {
        return true;
    }
    struct jm_session *ours = session;
    if (!atomic_compare_exchange_strong(&tracked->slot->session, &ours, NULL)) {
        return false;
    }
    json_decref(tracked->report);
    jm_tracker_close(tracked->tracker);
    free(tracked);
    return true;
}

jm_status jm_session_tracking_json(jm_session *session, char **json) {
    const jm_status status = jm_session_check(session);
    if (status != JM_OK) {
        return status;
    }
    jm_lock(&session->closing);
    json_t *report = session->tracked != NULL ? json_deep_copy(session->tracked->report) : NULL;
    jm_unlock(&session->closing);
    return report != NULL ? jm_json_hand_over(report, json)
                          : jm_fail(JM_NOT_FOUND, "there is no run: open the session with the track option, "
                                                  "and close it first");
}
