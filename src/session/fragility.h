/* Finds out whether reading a card's counter makes it lose energy. */
#ifndef JM_SESSION_FRAGILITY_H
#define JM_SESSION_FRAGILITY_H

#include "session/card_file.h"

enum jm_basis {
    JM_BASIS_NO_COUNTER,
    JM_BASIS_FAMILY,
    JM_BASIS_REMEMBERED,
    JM_BASIS_TESTED,
    JM_BASIS_UNSTEADY, /* this and the next leave the fragility unknown */
    JM_BASIS_UNCLEAR
};

struct jm_finding {
    struct jm_verdict verdict;
    enum jm_basis basis;
};

/* By its family, by an earlier test, or by a test now, which takes under 2 s. */
struct jm_finding jm_find_fragility(struct jm_meter *card);

#endif
