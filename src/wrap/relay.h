/* Copies a job's output, with figures added to its step lines.
 *
 * It runs on a thread of its own: a reader that stalls must not delay a signal, or the news of the job's end.
 */
#ifndef JM_WRAP_RELAY_H
#define JM_WRAP_RELAY_H

#include <pthread.h>

#include "wrap/queue.h"

struct wrap_relay {
    struct wrap_channel channels[WRAP_STREAMS];
    struct wrap_outbox outboxes[WRAP_STREAMS];
    struct jm_scanner *scanner;
    struct wrap_queue queue;
    pthread_t thread;
    bool has_thread;
    int stop[2], done[2]; /* pipes to the thread and from it, on which closing is the message */

    int64_t now_ns; /* of the latest read */
    int64_t read_ns[WRAP_STREAMS];
    int64_t period_ends_ns; /* a flood is judged by the bytes of this period and the one before */
    size_t period_bytes[2];
    bool warned_of_bursts;
};

/* Prepares the channels. pattern may be NULL. Whether or not it succeeds, release the relay afterwards. */
jm_status wrap_relay_open(struct wrap_relay *relay, const struct jm_pattern *pattern, bool always_pty);

/* Call it once the job has started. Without a thread it copies the output here, and returns at its end. */
void wrap_relay_start(struct wrap_relay *relay, jm_session *session, const struct wrap_listener *listener);

/* Says that the job has ended. Returns a descriptor that becomes readable when all output is out. */
int wrap_relay_stop(struct wrap_relay *relay);

/* Waits for that. The listener is not called afterwards. */
void wrap_relay_join(struct wrap_relay *relay);

/* Makes what we print next on that stream start a line. */
void wrap_relay_end_line(struct wrap_relay *relay, int stream);

void wrap_relay_close(struct wrap_relay *relay);

#endif
