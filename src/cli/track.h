/* --track: saves results, and says what became of them. Without the flag, none of this does anything. */
#ifndef JM_CLI_TRACK_H
#define JM_CLI_TRACK_H

#include "cli/command.h"
#include "tracking/tracker.h"

#define CLI_TRACK_FLAG                                                                                       \
    { "track", "PROJECT", "Save to the run store, and after joulemark login to that server too", NULL }

/* It starts zeroed. */
struct cli_track {
    struct jm_tracker *tracker; /* NULL without --track */
    struct jm_receipt latest;
    size_t saved;
    bool has_failed;
};

/* False, with a message, if runs could not be saved. */
bool cli_track_prepare(struct cli_track *track, const struct cli_args *args);

/* Saves the result with the fields of `more`, which it takes over and which may be NULL. */
void cli_track_save(struct cli_track *track, const json_t *result, json_t *more);

/* Sends what waits, and prints the link. */
void cli_track_finish(struct cli_track *track);

void cli_track_free(struct cli_track *track);

#endif
