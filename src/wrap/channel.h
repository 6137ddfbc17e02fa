/* The pipe or pseudo-terminal that stands between the job and one of our own output streams.
 *
 * Only the job's output is redirected. Its input, its controlling terminal and its process group stay as they
 * were, so prompts, Ctrl-C and Ctrl-Z need no help from us. */
#ifndef JM_WRAP_CHANNEL_H
#define JM_WRAP_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>

#include "joulemark.h"

enum { WRAP_STDOUT, WRAP_STDERR, WRAP_STREAMS };

struct wrap_channel {
    int source;  /* we read here, without blocking; -1 if the stream shares the other's channel */
    int job_end; /* the job writes here; -1 leaves its stream alone */
    bool ended, outlives_job;
    int sink;
    bool sink_is_terminal;
    int sink_error; /* after a failed write, output is dropped so that the job goes on */
};

/* Where stdout and stderr go to one place they share the first channel, which keeps their order. A stream
 * gets a pseudo-terminal if it is a terminal itself, or if always_pty. */
jm_status wrap_channels_open(struct wrap_channel channels[WRAP_STREAMS], bool always_pty);

/* Call it once the job has started. */
void wrap_channels_close_job_ends(struct wrap_channel channels[WRAP_STREAMS]);

/* Passes on a change of the terminal's size. */
void wrap_channels_resize(const struct wrap_channel channels[WRAP_STREAMS]);

/* If something that the job left behind still holds a channel, a process of ours stays to copy for it. */
void wrap_channels_close(struct wrap_channel channels[WRAP_STREAMS]);

/* Closes a descriptor unless it is -1, and makes it that. */
void wrap_close_end(int *end);

/* The width of the sink's terminal, or 0. */
size_t wrap_channel_columns(const struct wrap_channel *channel);

/* Waits for the sink's reader, as the job itself would have. */
void wrap_channel_write(struct wrap_channel *channel, const char *bytes, size_t length);

#endif
