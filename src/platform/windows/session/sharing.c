/* Windows does not say who holds a lock, so a session around ours could not be told from a stranger. No card
 * is watched, as docs/platforms.md says. */
#include "session/sharing.h"

void jm_sharing_join(struct jm_sharing *sharing, const struct jm_meter_info *card) {
    (void)sharing;
    (void)card;
}

void jm_sharing_watch_users(struct jm_sharing *sharing, const struct jm_meter_info *meters, size_t count) {
    (void)sharing, (void)meters, (void)count;
}

bool jm_sharing_check(struct jm_sharing *sharing, struct jm_notice *notice) {
    (void)sharing;
    (void)notice;
    return false;
}

void jm_sharing_leave(struct jm_sharing *sharing) {
    (void)sharing;
}
