/* A bar with the time left, on the last line of stderr. It draws nothing where that is no terminal. */
#ifndef JM_CLI_PROGRESS_H
#define JM_CLI_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct cli_progress {
    bool is_enabled, is_drawn;
    bool is_held; /* someone else's line is unfinished */
    char label[160];
    size_t done, total; /* steps of about equal length; the total may grow */
    int64_t first_ns, latest_ns, drawn_ns;
};

/* Whether a stream is a terminal that takes escape codes, and whether the user wants colour there. */
bool cli_is_terminal(int descriptor);
bool cli_wants_colour(int descriptor);

/* Starts the clock, with no step done. */
void cli_progress_start(struct cli_progress *progress, size_t total);
void cli_progress_label(struct cli_progress *progress, const char *format, ...) JM_PRINTF(2, 3);
void cli_progress_step(struct cli_progress *progress);

/* Call it as often as you like: it draws five times a second at most. */
void cli_progress_draw(struct cli_progress *progress);

/* Leaves the cursor at the start of an empty line. Call it before anything else is printed. */
void cli_progress_clear(struct cli_progress *progress);

/* Prints a command's output on stderr, above the bar. */
void cli_progress_relay(struct cli_progress *progress, const char *bytes, size_t length);

#endif
