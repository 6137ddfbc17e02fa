#include "server/lane.h"

#include "base/units.h"
#include "platform/clock.h"

/* Of the uploads that wait; parsed, they take ten times as much. */
#define MOST_WAITING_BYTES ((size_t)4 * JM_LARGEST_UPLOAD)

static struct call *take(struct lane *lane) {
    struct call *call = lane->first;
    if (call != NULL) {
        lane->first = call->next;
        lane->waiting--;
        lane->waiting_bytes -= call->body_bytes;
    }
    return call;
}

static void *work(void *argument) {
    struct lane *lane = argument;
    jm_lock(&lane->monitor);
    while (!lane->is_closing) {
        struct call *call = take(lane);
        if (call == NULL) {
            jm_wait_until(&lane->monitor, jm_now_ns() + 3600 * JM_S);
            continue;
        }
        jm_unlock(&lane->monitor);
        call_work(call);
        http_post(lane->server, &call->task);
        jm_lock(&lane->monitor);
    }
    lane->has_ended = true;
    jm_wake_all(&lane->monitor);
    jm_unlock(&lane->monitor);
    return NULL;
}

bool lane_start(struct lane *lane, struct http_server *server, size_t most_waiting) {
    *lane = (struct lane){.server = server, .most_waiting = most_waiting};
    jm_monitor_init(&lane->monitor);
    return jm_thread_start(work, lane);
}

bool lane_offer(struct lane *lane, struct call *call) {
    jm_lock(&lane->monitor);
    const bool has_room =
        lane->waiting < lane->most_waiting && lane->waiting_bytes + call->body_bytes <= MOST_WAITING_BYTES;
    if (has_room) {
        *(lane->first != NULL ? &lane->last->next : &lane->first) = call;
        lane->last = call;
        lane->waiting++;
        lane->waiting_bytes += call->body_bytes;
        jm_wake_all(&lane->monitor);
    }
    jm_unlock(&lane->monitor);
    return has_room;
}

bool lane_stop(struct lane *lane, int64_t deadline_ns) {
    jm_lock(&lane->monitor);
    lane->is_closing = true;
    jm_wake_all(&lane->monitor);
    for (struct call *call; (call = take(lane)) != NULL;) {
        http_refuse(call->request, HTTP_SERVUNAVAIL, "the server is stopping: try again later");
        call_free(call);
    }
    while (!lane->has_ended && jm_wait_until(&lane->monitor, deadline_ns)) {
    }
    const bool has_ended = lane->has_ended;
    jm_unlock(&lane->monitor);
    return has_ended;
}
