#include "server/pace.h"

#include "base/text.h"
#include "base/units.h"

#define MINUTE_NS (60 * JM_S)

/* Only a key's holder gets here, so there are no more debts than keys. */
static struct pace_debt *debt_of(struct pace *pace, const char *owner) {
    for (size_t i = 0; i < pace->debts.count; i++) {
        if (strcmp(pace->debts.at[i].owner, owner) == 0) {
            return &pace->debts.at[i];
        }
    }
    struct pace_debt debt = {.paid_at_ns = 0};
    jm_copy_text(debt.owner, sizeof debt.owner, owner);
    return jm_array_push(&pace->debts, debt) ? jm_array_last(&pace->debts) : NULL;
}

int pace_take(struct pace *pace, const char *owner, int64_t now_ns) {
    struct pace_debt *debt = debt_of(pace, owner);
    if (debt == NULL) {
        return 1;
    }
    const int64_t paid_at_ns = jm_max_ns(debt->paid_at_ns, now_ns) + MINUTE_NS / (int64_t)pace->per_minute;
    const int64_t early_ns = paid_at_ns - now_ns - MINUTE_NS;
    if (early_ns > 0) {
        return (int)((early_ns + JM_S - 1) / JM_S);
    }
    debt->paid_at_ns = paid_at_ns;
    return 0;
}
