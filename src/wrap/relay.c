#include "wrap/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

/* After the job's end, helpers such as tee may still be writing. */
#define GRACE_NS (100 * JM_MS)
#define MOST_LEFT_IN_PIPE ((uint64_t)2 << 20)
#define FLOOD_LOT_BYTES ((size_t)768 << 10)
#define FINAL_WAIT_NS (2 * JM_S)

static const char BURST_WARNING[] = "joulemark: warning: step lines arrive in bursts, so each gets its "
                                    "burst's average, or nothing in the first "
                                    "burst; if the command buffers its output, try --pty\n";

static void on_event(void *context, const struct jm_scan_event *event) {
    struct wrap_relay *relay = context;
    wrap_queue_add(&relay->queue, event, relay->now_ns);
}

jm_status wrap_relay_open(struct wrap_relay *relay, const struct jm_pattern *pattern, bool always_pty) {
    *relay = (struct wrap_relay){.stop = {-1, -1}, .done = {-1, -1}};
    const jm_status status = wrap_channels_open(relay->channels, always_pty);
    if (status != JM_OK) {
        return status;
    }
    if (pipe2(relay->stop, O_CLOEXEC) != 0 || pipe2(relay->done, O_CLOEXEC) != 0) {
        return jm_fail(JM_IO, "cannot make a pipe: %s", strerror(errno));
    }
    relay->scanner = jm_scanner_new(pattern, on_event, relay);
    bool made = relay->scanner != NULL;
    for (int i = 0; i < WRAP_STREAMS; i++) {
        made = made && wrap_outbox_init(&relay->outboxes[i], &relay->channels[i]);
    }
    return made ? JM_OK : jm_fail_memory();
}

static uint64_t waiting_bytes(const struct wrap_relay *relay) {
    uint64_t bytes = 0;
    for (int i = 0; i < WRAP_STREAMS; i++) {
        bytes += relay->outboxes[i].received - relay->outboxes[i].sent;
    }
    return bytes;
}

/* In a flood, the limit would be reached again before any line had its final figure. Smaller lots are then
 * faster. */
static bool is_too_much_waiting(struct wrap_relay *relay, int64_t now_ns) {
    if (now_ns >= relay->period_ends_ns) {
        relay->period_bytes[1] = now_ns < relay->period_ends_ns + WRAP_HOLD_NS ? relay->period_bytes[0] : 0;
        relay->period_bytes[0] = 0;
        relay->period_ends_ns = now_ns + WRAP_HOLD_NS;
    }
    const bool flood =
        relay->period_bytes[0] > WRAP_MOST_WAITING || relay->period_bytes[1] > WRAP_MOST_WAITING;
    return waiting_bytes(relay) > (flood ? FLOOD_LOT_BYTES : WRAP_MOST_WAITING);
}

/* The outbox whose bytes share a place with our own on that stream. */
static struct wrap_outbox *outbox_of(struct wrap_relay *relay, int stream) {
    return &relay->outboxes[relay->channels[stream].source >= 0 ? stream : WRAP_STDOUT];
}

static void warn_of_bursts(struct wrap_relay *relay) {
    if (relay->queue.windows.bursts && !relay->warned_of_bursts &&
        outbox_of(relay, WRAP_STDERR)->last_sent == '\n') {
        relay->warned_of_bursts = true;
        wrap_channel_write(&relay->channels[WRAP_STDERR], BURST_WARNING, sizeof BURST_WARNING - 1);
    }
}

static void send_ready(struct wrap_relay *relay, int64_t now_ns, bool hurry) {
    hurry = is_too_much_waiting(relay, now_ns) || hurry;
    wrap_queue_serve(&relay->queue, now_ns, hurry);
    for (int i = 0; i < WRAP_STREAMS; i++) {
        struct wrap_outbox *outbox = &relay->outboxes[i];
        uint64_t end = outbox->received;
        if (outbox->sent == end) {
            wrap_outbox_flush(outbox);
            continue;
        }
        /* A '\n' may yet follow a last '\r', and fields go before both. */
        if (!relay->channels[i].ended && now_ns < relay->read_ns[i] + WRAP_HOLD_NS) {
            const uint64_t before = wrap_outbox_before_returns(outbox, end);
            end = end - before <= 2 ? before : end;
        }
        const uint64_t held_from = wrap_queue_held_from(&relay->queue, i);
        wrap_outbox_send(outbox, held_from < end ? held_from : end);
        wrap_outbox_flush(outbox);
    }
    warn_of_bursts(relay);
    relay->queue.listener.on_pause(relay->queue.listener.context);
}

/* False if nothing was there. */
static bool receive(struct wrap_relay *relay, int stream) {
    struct wrap_channel *channel = &relay->channels[stream];
    struct wrap_outbox *outbox = &relay->outboxes[stream];
    char *room = wrap_outbox_room(outbox);
    const ssize_t got = read(channel->source, room, WRAP_READ_BYTES);
    relay->now_ns = jm_session_now_ns();
    if (got > 0) {
        relay->read_ns[stream] = relay->now_ns;
        relay->period_bytes[0] += (size_t)got;
        outbox->received += (uint64_t)got;
        jm_scanner_feed(relay->scanner, stream, room, (size_t)got);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) { /* a pseudo-terminal ends with EIO */
        channel->ended = true;
        jm_scanner_finish(relay->scanner, stream);
    }
    return got > 0;
}

static int timeout_ms(const struct wrap_relay *relay, int64_t latest_ns) {
    const int64_t now_ns = jm_session_now_ns();
    int64_t due_ns = jm_min_ns(latest_ns, wrap_queue_due_ns(&relay->queue, now_ns));
    for (int i = 0; i < WRAP_STREAMS; i++) {
        const int64_t return_due_ns = relay->read_ns[i] + WRAP_HOLD_NS;
        if (relay->outboxes[i].sent < relay->outboxes[i].received && return_due_ns > relay->now_ns) {
            due_ns = jm_min_ns(due_ns, return_due_ns);
        }
    }
    return due_ns == JM_NEVER ? -1 : (int)((jm_max_ns(due_ns - now_ns, 0) + JM_MS - 1) / JM_MS);
}

static bool is_open(const struct wrap_relay *relay) {
    return !relay->channels[WRAP_STDOUT].ended || !relay->channels[WRAP_STDERR].ended;
}

struct round {
    bool received, stopped;
};

/* Waits for output, for word on `stop` (or -1), or until a line is due; then does what there is to do. */
static struct round take_round(struct wrap_relay *relay, int stop, int64_t latest_ns) {
    struct pollfd waits[WRAP_STREAMS + 1] = {[WRAP_STREAMS] = {.fd = stop, .events = POLLIN}};
    for (int i = 0; i < WRAP_STREAMS; i++) {
        waits[i] = (struct pollfd){.fd = relay->channels[i].ended ? -1 : relay->channels[i].source,
                                   .events = POLLIN};
    }
    poll(waits, WRAP_STREAMS + 1, timeout_ms(relay, latest_ns));
    struct round round = {.stopped = waits[WRAP_STREAMS].revents != 0};
    relay->now_ns = jm_session_now_ns();
    for (int i = 0; i < WRAP_STREAMS; i++) {
        round.received |= waits[i].revents != 0 && receive(relay, i);
    }
    send_ready(relay, relay->now_ns, false);
    return round;
}

static uint64_t received_bytes(const struct wrap_relay *relay) {
    return relay->outboxes[WRAP_STDOUT].received + relay->outboxes[WRAP_STDERR].received;
}

/* What the job left behind may write for ever. It is copied, but only for a moment by us. */
static void drain(struct wrap_relay *relay) {
    const int64_t grace_ends_ns = jm_session_now_ns() + GRACE_NS;
    const uint64_t most_bytes = received_bytes(relay) + MOST_LEFT_IN_PIPE;
    bool more = true;
    while (is_open(relay) &&
           (relay->now_ns < grace_ends_ns || (more && received_bytes(relay) < most_bytes))) {
        more = take_round(relay, -1, grace_ends_ns).received;
    }
    for (int i = 0; i < WRAP_STREAMS; i++) {
        if (!relay->channels[i].ended) {
            relay->channels[i].ended = relay->channels[i].outlives_job = true;
            jm_scanner_finish(relay->scanner, i);
        }
    }
}

static void *copy(void *argument) {
    struct wrap_relay *relay = argument;
    while (is_open(relay) && !take_round(relay, relay->stop[0], JM_NEVER).stopped) {
    }
    drain(relay);
    const int64_t latest_ns = jm_session_now_ns() + FINAL_WAIT_NS;
    while (relay->queue.entries.count > 0 && relay->now_ns < latest_ns) {
        take_round(relay, -1, jm_min_ns(latest_ns, relay->now_ns + 10 * JM_MS));
    }
    wrap_windows_advance(&relay->queue.windows, JM_NEVER);
    send_ready(relay, jm_session_now_ns(), true);
    wrap_close_end(&relay->done[1]);
    return NULL;
}

void wrap_relay_start(struct wrap_relay *relay, jm_session *session, const struct wrap_listener *listener) {
    wrap_channels_close_job_ends(relay->channels);
    wrap_queue_init(&relay->queue, session, relay->outboxes, listener);
    relay->has_thread = pthread_create(&relay->thread, NULL, copy, relay) == 0;
    if (!relay->has_thread) {
        copy(relay);
    }
}

int wrap_relay_stop(struct wrap_relay *relay) {
    wrap_close_end(&relay->stop[1]);
    return relay->done[0];
}

void wrap_relay_join(struct wrap_relay *relay) {
    if (relay->has_thread) {
        pthread_join(relay->thread, NULL);
    }
}

void wrap_relay_end_line(struct wrap_relay *relay, int stream) {
    struct wrap_outbox *outbox = outbox_of(relay, stream);
    if (outbox->last_sent != '\n') {
        outbox->last_sent = '\n';
        wrap_channel_write(outbox->channel, "\n", 1);
    }
    warn_of_bursts(relay);
}

void wrap_relay_close(struct wrap_relay *relay) {
    for (int i = 0; i < 2; i++) {
        wrap_close_end(&relay->stop[i]);
        wrap_close_end(&relay->done[i]);
    }
    wrap_channels_close(relay->channels);
    for (int i = 0; i < WRAP_STREAMS; i++) {
        wrap_outbox_free(&relay->outboxes[i]);
    }
    wrap_queue_free(&relay->queue);
    jm_scanner_free(relay->scanner);
}
