#include "wrap/outbox.h"

#include <stdlib.h>
#include <string.h>

#define WAITING_BYTES (WRAP_MOST_WAITING + 4 * WRAP_READ_BYTES)
#define STAGED_BYTES ((size_t)256 << 10)

bool wrap_outbox_init(struct wrap_outbox *outbox, struct wrap_channel *channel) {
    *outbox = (struct wrap_outbox){.channel = channel,
                                   .last_sent = '\n',
                                   .waiting = malloc(WAITING_BYTES),
                                   .staged = malloc(STAGED_BYTES)};
    return outbox->waiting != NULL && outbox->staged != NULL;
}

void wrap_outbox_free(struct wrap_outbox *outbox) {
    free(outbox->waiting);
    free(outbox->staged);
}

char *wrap_outbox_room(struct wrap_outbox *outbox) {
    const size_t length = (size_t)(outbox->received - outbox->sent);
    if (outbox->waiting_at >= length || outbox->waiting_at + length + WRAP_READ_BYTES > WAITING_BYTES) {
        memmove(outbox->waiting, outbox->waiting + outbox->waiting_at, length);
        outbox->waiting_at = 0;
    }
    return outbox->waiting + outbox->waiting_at + length;
}

uint64_t wrap_outbox_before_returns(const struct wrap_outbox *outbox, uint64_t position) {
    while (position > outbox->sent &&
           outbox->waiting[outbox->waiting_at + (position - outbox->sent) - 1] == '\r') {
        position--;
    }
    return position;
}

void wrap_outbox_flush(struct wrap_outbox *outbox) {
    wrap_channel_write(outbox->channel, outbox->staged, outbox->staged_length);
    outbox->staged_length = 0;
}

void wrap_outbox_insert(struct wrap_outbox *outbox, const char *text, size_t length) {
    if (outbox->staged_length + length > STAGED_BYTES) {
        wrap_outbox_flush(outbox);
    }
    if (length >= STAGED_BYTES) {
        wrap_channel_write(outbox->channel, text, length);
    } else {
        memcpy(outbox->staged + outbox->staged_length, text, length);
        outbox->staged_length += length;
    }
}

void wrap_outbox_send(struct wrap_outbox *outbox, uint64_t up_to) {
    if (up_to > outbox->sent) {
        const size_t length = (size_t)(up_to - outbox->sent);
        wrap_outbox_insert(outbox, outbox->waiting + outbox->waiting_at, length);
        outbox->waiting_at += length;
        outbox->last_sent = outbox->waiting[outbox->waiting_at - 1];
        outbox->sent = up_to;
    }
}
