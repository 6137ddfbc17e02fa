/* Which stored names a comparison sets against each other. `compare` saves "hst" under names such as
 * "hst @ 70% power", so two plain names give a row for each setting that either has. */
#ifndef JM_SERVER_PAIRING_H
#define JM_SERVER_PAIRING_H

#include "server/catalog.h"

enum { PAIRING_MOST_ROWS = 24 };

struct pairing_row {
    double limit_pct, locked_mhz;           /* NAN where unset */
    char names[2][JM_LONGEST_RUN_NAME + 1]; /* "" for a side that has no runs there */
    size_t counts[2];
};

struct pairing {
    struct pairing_row rows[PAIRING_MOST_ROWS]; /* unlocked first, and the highest limit first */
    size_t count;
    bool has_more; /* settings, which were used longer ago */
};

/* Where a name has a setting of its own there is one row, of exactly those two names. */
jm_status pairing_find(struct jm_store *store, int64_t project, const char *const names[2],
                       struct pairing *pairing);

#endif
