/* Tells when another process's session reads one of our cards. Each session holds a shared lock on a file for
 * each card: it keeps nobody out, and the kernel drops it however the process ends. */
#ifndef JM_SESSION_SHARING_H
#define JM_SESSION_SHARING_H

#include "meters/meter.h"

struct jm_presence;
struct jm_neighbours;

struct jm_sharing {
    JM_ARRAY(struct jm_presence *) cards;
    struct jm_neighbours *neighbours;
    bool has_warned, has_warned_of_neighbours;
};

/* Where there is no file or no memory for it, the card goes unwatched. */
void jm_sharing_join(struct jm_sharing *sharing, const struct jm_meter_info *card);

/* For a session around a command: on Linux, also watches who else runs work on these cards. */
void jm_sharing_watch_users(struct jm_sharing *sharing, const struct jm_meter_info *meters, size_t count);

/* True, with a notice, the first time that a card is found shared in each of those two ways. The sessions of
 * ancestors and descendants do not count: that is one measurement around another. */
bool jm_sharing_check(struct jm_sharing *sharing, struct jm_notice *notice);

void jm_sharing_leave(struct jm_sharing *sharing);

#endif
