/* What must be undone on each card. It lies in memory that the guardian shares, and a change is noted before
 * it is made, so it is true whenever the command dies. */
#ifndef JM_CONTROLS_UNDO_H
#define JM_CONTROLS_UNDO_H

#include "controls/claim.h"
#include "controls/driver.h"

struct undo_card {
    char uuid[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE], title[128];
    struct claim claim;
    unsigned original_mw;
    atomic_bool limit_changed, locked;
};

struct undo_list {
    atomic_size_t count;
    atomic_bool reported; /* the user already knows what could not be undone */
    struct undo_card at[JM_NVML_MOST_CARDS];
};

/* The shell commands that restore a card's limit, its clock, or both. */
void undo_commands(const struct undo_card *card, bool limit, bool lock, char *text, size_t size);

/* Tries every card, and removes the claims of those that are restored. False if any is not; unless that has
 * been reported, it then says how to mend them. */
bool undo_all(struct undo_list *list, struct jm_nvml *nvml);

#endif
