/* Power limits and clock locks for a comparison, undone however it ends.
 *
 * A false or NULL result comes with a one-line message on stderr.
 */
#ifndef JM_CONTROLS_CONTROLS_H
#define JM_CONTROLS_CONTROLS_H

#include <jansson.h>
#include <stdbool.h>

struct controls;

struct controls_plan {
    const double *limits_pct; /* of each card's maximum, in the order of use */
    size_t limit_count;
    unsigned lock_mhz; /* 0 for no lock, or for the base clock */
    bool lock_to_base;
};

/* Starts the guardian, which undoes the changes if this process dies. Call it before any thread exists and
 * before the driver is loaded, and before cli_children_prepare(), which would make the guardian our child. */
struct controls *controls_start(char **process_argv);

/* Takes the GPUs of a session's status (cli_status()), checks the whole plan, locks their clocks, and then
 * sets the first limit. After a refusal every card is as it was. */
bool controls_take(struct controls *controls, const json_t *status, const struct controls_plan *plan);

/* One of the plan's limits, on every card. */
bool controls_set_limit(struct controls *controls, double limit_pct);

/* The lock of the card with this UUID; for NULL, the lowest of all. 0 without a lock, or without controls. */
unsigned controls_locked_mhz(const struct controls *controls, const char *uuid);

/* Restores every card, dismisses the guardian and frees the controls, which may be NULL. A failure's message
 * has the nvidia-smi command that mends it. */
bool controls_finish(struct controls *controls);

#endif
