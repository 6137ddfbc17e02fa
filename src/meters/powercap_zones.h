/* The zones under /sys/class/powercap. */
#ifndef JM_METERS_POWERCAP_ZONES_H
#define JM_METERS_POWERCAP_ZONES_H

#include "meters/rapl.h"

/* From best to worst. */
enum jm_zone_access {
    JM_ZONE_READABLE,
    JM_ZONE_FAILING, /* it opens, but gave no number this time */
    JM_ZONE_FORBIDDEN,
    JM_ZONE_MASKED /* a dangling link */
};

struct jm_zone {
    char folder[64]; /* "intel-rapl:0:1" */
    char name[48];   /* "dram"; "" if it cannot be read */
    struct jm_rapl_domain domain;
    bool is_mmio;
    enum jm_zone_access access;
    uint64_t range_uj; /* 0 if not reported */
};

struct jm_zones {
    JM_ARRAY(struct jm_zone) list; /* by role, package and die; mmio last */
    bool forbidden;                /* the folder itself */
};

/* False when memory is short. Release zones->list in either case. */
bool jm_zones_scan(struct jm_zones *zones);

bool jm_zone_path(const struct jm_zone *zone, const char *file, char *path, size_t size);

#endif
