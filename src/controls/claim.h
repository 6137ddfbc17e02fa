/* Keeps two comparisons off one card: the second would take the first one's limit for the original.
 *
 * A claim is a locked file. It holds the commands that restore the card, and goes once they are not needed,
 * so a file without a lock tells of a card that may have been left changed.
 */
#ifndef JM_CONTROLS_CLAIM_H
#define JM_CONTROLS_CLAIM_H

#include <limits.h>
#include <stdbool.h>

struct claim {
    char path[PATH_MAX]; /* "" if there is no file */
    int descriptor;      /* or -1; the lock lasts until every copy is closed */
};

/* False, with a message, if another process has the card. With no folder to write in, it warns and goes
 * without a file. */
bool claim_take(struct claim *claim, const char *uuid, const char *title);

void claim_note(const struct claim *claim, const char *commands);

void claim_remove(struct claim *claim);

#endif
