/* One stream's bytes on their way from the job to the reader. Positions are offsets in the job's stream. */
#ifndef JM_WRAP_OUTBOX_H
#define JM_WRAP_OUTBOX_H

#include <stdint.h>

#include "wrap/channel.h"

#define WRAP_READ_BYTES ((size_t)128 << 10)
#define WRAP_MOST_WAITING ((size_t)4 << 20)

struct wrap_outbox {
    struct wrap_channel *channel;
    uint64_t sent, received;
    char last_sent; /* '\n' at the start */
    char *waiting;
    size_t waiting_at; /* where in waiting the first unsent byte is */
    char *staged;      /* gathers many short pieces into one write */
    size_t staged_length;
};

bool wrap_outbox_init(struct wrap_outbox *outbox, struct wrap_channel *channel);
void wrap_outbox_free(struct wrap_outbox *outbox);

/* Room for WRAP_READ_BYTES, as long as at most WRAP_MOST_WAITING are waiting. Add what was read to received.
 */
char *wrap_outbox_room(struct wrap_outbox *outbox);

/* position, or the start of the waiting '\r's just before it. */
uint64_t wrap_outbox_before_returns(const struct wrap_outbox *outbox, uint64_t position);

void wrap_outbox_send(struct wrap_outbox *outbox, uint64_t up_to);
void wrap_outbox_insert(struct wrap_outbox *outbox, const char *text, size_t length);
void wrap_outbox_flush(struct wrap_outbox *outbox);

#endif
