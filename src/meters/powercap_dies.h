/* Whether the dies of a package show one counter or one each, and a count that is right either way. */
#ifndef JM_METERS_POWERCAP_DIES_H
#define JM_METERS_POWERCAP_DIES_H

#include <limits.h>

#include "meters/powercap_zones.h"

struct jm_die {
    char path[PATH_MAX];
    uint64_t last_uj;
    bool has_value, is_apart;
};

/* Zones that are taken to show one counter, which is that of the first. */
struct jm_mirrors {
    JM_ARRAY(struct jm_die) dies;
    uint64_t range_uj; /* 0 if not reported */
    uint64_t extra_uj; /* what the others used while they were apart */
};

/* May be a guess, which jm_mirrors_read() makes good. Takes up to 0.1 s where the values are close. */
bool jm_zones_mirror(const struct jm_zone *a, const struct jm_zone *b);

/* False when memory is short. */
bool jm_mirrors_add(struct jm_mirrors *mirrors, const struct jm_zone *zone);

/* The first die's counter, plus what others have used since they parted from it. Sets errno on failure. */
bool jm_mirrors_read(struct jm_mirrors *mirrors, uint64_t *energy_uj);

#endif
