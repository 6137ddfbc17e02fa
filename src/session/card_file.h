/* What all of a user's processes share about one card: its tested fragility, and the latest anchor. Where no
 * folder can be written, each process goes by what it knows itself. */
#ifndef JM_SESSION_CARD_FILE_H
#define JM_SESSION_CARD_FILE_H

#include "meters/meter.h"

/* The card's file with this ending. Makes its folder. */
bool jm_card_path(const struct jm_meter_info *card, const char *ending, char *path, size_t size);

/* The same for what holds only under this driver version. kind is one short word. */
bool jm_card_driver_path(const struct jm_meter_info *card, const char *kind, char *path, size_t size);

struct jm_verdict {
    enum jm_fragility fragility;
    int64_t period_ns; /* of the counter; 0 if not seen */
    bool is_part_time; /* its counter sees only some of the time */
};

/* For this card and driver version. */
struct jm_verdict jm_card_recall(const struct jm_meter_info *card);
void jm_card_remember(const struct jm_meter_info *card, struct jm_verdict verdict);

/* The right to read the card's counter, which one process has at a time. */
struct jm_card_lock {
    int descriptor; /* -1: there is no shared file */
};

/* Never waits. False if another has it. */
bool jm_card_try_lock(const struct jm_meter_info *card, struct jm_card_lock *lock);
void jm_card_unlock(struct jm_card_lock *lock);

/* False unless an anchor was stored since the machine started. */
bool jm_card_load_anchor(const struct jm_card_lock *lock, struct jm_reading *anchor);
void jm_card_store_anchor(const struct jm_card_lock *lock, const struct jm_reading *anchor);

#endif
