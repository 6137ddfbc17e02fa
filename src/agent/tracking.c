/* --track: a thread that saves and sends runs, so that neither the disk nor the network holds anything up. */

#include "agent/agent.h"
#include "base/text.h"
#include "cli/console.h"
#include "platform/clock.h"
#include "tracking/tracker.h"

static const int64_t RESEND_GAP_NS = 60 * JM_S;
static const int64_t LONGEST_STOP_NS = 15 * JM_S;
enum { MOST_WAITING = 1024 };

struct agent_tracking {
    struct jm_tracker *tracker;
    struct jm_monitor monitor;
    json_t *waiting;
    size_t lost;
    bool is_stopping, is_running;
};

/* A fault that lasts for months is told once. */
static void tell_news(char *told, size_t size, const char *problem) {
    if (problem[0] != '\0' && strncmp(told, problem, size - 1) != 0) {
        cli_say("warning: --track: %s", problem);
    }
    jm_copy_text(told, size, problem);
}

static void *keep_runs(void *argument) {
    struct agent_tracking *tracking = argument;
    char told_of_store[256] = "";
    char told_of_server[32] = "";
    int64_t resend_ns = 0;
    jm_lock(&tracking->monitor);
    while (json_array_size(tracking->waiting) > 0 || !tracking->is_stopping) {
        json_t *result = json_incref(json_array_get(tracking->waiting, 0));
        if (result == NULL && jm_now_ns() < resend_ns) {
            jm_wait_until(&tracking->monitor, resend_ns);
            continue;
        }
        json_array_remove(tracking->waiting, 0);
        jm_unlock(&tracking->monitor);
        if (result != NULL) {
            struct jm_receipt receipt;
            const bool saved = jm_tracker_save(tracking->tracker, result, &receipt) == JM_OK;
            tell_news(told_of_store, sizeof told_of_store, saved ? "" : jm_last_error());
            json_decref(result);
            /* While the server is away, each try may cost a time-out. */
            resend_ns = told_of_server[0] == '\0' ? 0 : resend_ns;
        } else {
            struct jm_delivery delivery;
            jm_tracker_send(tracking->tracker, NULL, &delivery);
            tell_news(told_of_server, sizeof told_of_server, delivery.problem);
            resend_ns = jm_now_ns() + RESEND_GAP_NS;
        }
        jm_lock(&tracking->monitor);
    }
    tracking->is_running = false;
    jm_wake_all(&tracking->monitor);
    jm_unlock(&tracking->monitor);
    return NULL;
}

static void release(struct agent_tracking *tracking) {
    jm_tracker_close(tracking->tracker);
    json_decref(tracking->waiting);
    jm_monitor_destroy(&tracking->monitor);
    free(tracking);
}

struct agent_tracking *agent_tracking_open(const char *project) {
    struct jm_tracker *tracker = NULL;
    if (jm_tracker_open(project, &tracker) != JM_OK) {
        cli_say("--track: %s", jm_last_error());
        return NULL;
    }
    struct agent_tracking *tracking = malloc(sizeof *tracking);
    if (tracking == NULL) {
        jm_tracker_close(tracker);
        cli_say("out of memory");
        return NULL;
    }
    *tracking = (struct agent_tracking){tracker, .waiting = json_array(), .is_running = true};
    jm_monitor_init(&tracking->monitor);
    if (tracking->waiting == NULL || !jm_thread_start(keep_runs, tracking)) {
        release(tracking);
        cli_say("out of memory or threads: raise the limits (ulimit -v, -u)");
        return NULL;
    }
    return tracking;
}

void agent_track(struct agent_tracking *tracking, json_t *result) {
    jm_lock(&tracking->monitor);
    const bool is_queued = json_array_size(tracking->waiting) < MOST_WAITING &&
                           json_array_append(tracking->waiting, result) == 0;
    const bool is_first_loss = !is_queued && tracking->lost++ == 0;
    json_decref(result);
    jm_wake_all(&tracking->monitor);
    jm_unlock(&tracking->monitor);
    if (is_first_loss) {
        cli_say("warning: --track: jobs finish faster than the store takes them, so some are only in "
                "joulemark jobs");
    }
}

void agent_tracking_close(struct agent_tracking *tracking) {
    if (tracking == NULL) {
        return;
    }
    const int64_t limit_ns = jm_now_ns() + LONGEST_STOP_NS;
    jm_lock(&tracking->monitor);
    tracking->is_stopping = true;
    jm_wake_all(&tracking->monitor);
    while (tracking->is_running && jm_wait_until(&tracking->monitor, limit_ns)) {
    }
    const bool is_running = tracking->is_running;
    const size_t lost = tracking->lost + json_array_size(tracking->waiting);
    jm_unlock(&tracking->monitor);
    if (lost > 0) {
        cli_say("warning: --track: %zu runs were not saved, since the store was too slow", lost);
    }
    if (!is_running) {
        release(tracking);
    }
}
