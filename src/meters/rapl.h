/* RAPL, the energy counters of x86 CPUs, and the two ways to reach them. */
#ifndef JM_METERS_RAPL_H
#define JM_METERS_RAPL_H

#include "meters/meter.h"

enum jm_rapl_role {
    JM_RAPL_PACKAGE,
    JM_RAPL_DRAM,
    JM_RAPL_CORE,
    JM_RAPL_UNCORE,
    JM_RAPL_PSYS,
    JM_RAPL_UNKNOWN
};

enum { JM_RAPL_NO_DIE = -1 };

struct jm_rapl_domain {
    enum jm_rapl_role role;
    int package, die;
};

bool jm_rapl_is_counted(enum jm_rapl_role role);

/* The same names and ids whichever way the domain is read. */
struct jm_meter_info jm_rapl_describe(struct jm_rapl_domain domain, const char *backend);

/* For a die that shares its counter with others. The first stands for the whole package. */
struct jm_meter_info jm_rapl_describe_mirror(struct jm_rapl_domain domain, bool is_first,
                                             const char *backend);

/* Adds a meter for each zone that can be read, and a notice for what cannot. */
jm_status jm_find_powercap(struct jm_found *found);

/* Fills an empty found with every domain, or none. *refused says whether they are there but forbidden. */
jm_status jm_find_perf_rapl(struct jm_found *found, bool *refused);

#endif
