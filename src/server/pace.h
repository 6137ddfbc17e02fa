/* How fast each owner may upload: a minute's worth at once, and then evenly. */
#ifndef JM_SERVER_PACE_H
#define JM_SERVER_PACE_H

#include <stdint.h>

#include "base/array.h"
#include "server/keys.h"

struct pace_debt {
    char owner[KEY_LONGEST_OWNER + 1];
    int64_t paid_at_ns; /* when the uploads so far will have been made up for */
};

struct pace {
    size_t per_minute;
    JM_ARRAY(struct pace_debt) debts;
};

/* Counts an upload and gives 0, or gives the whole seconds until one is allowed. */
int pace_take(struct pace *pace, const char *owner, int64_t now_ns);

#endif
