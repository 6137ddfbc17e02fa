/* A thread that works through calls in turn, so that a locked store or a long export delays no refusal. */
#ifndef JM_SERVER_LANE_H
#define JM_SERVER_LANE_H

#include "platform/thread.h"
#include "server/call.h"

struct lane {
    struct jm_monitor monitor;
    struct http_server *server;
    struct call *first, *last;
    size_t waiting, waiting_bytes, most_waiting;
    bool is_closing, has_ended;
};

bool lane_start(struct lane *lane, struct http_server *server, size_t most_waiting);

/* Takes the call over, unless the lane is full. */
bool lane_offer(struct lane *lane, struct call *call);

/* Refuses the calls that wait. False if the one in hand has not ended by that instant. */
bool lane_stop(struct lane *lane, int64_t deadline_ns);

#endif
