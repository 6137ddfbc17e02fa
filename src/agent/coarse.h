/* Fine RAPL readings leak what the CPU works on (CVE-2020-8694). So the agent takes none: it reads RAPL on a
 * grid that no client can shift, and rounds before anything else sees a value. Every route, present or
 * future, is then as coarse as that. */
#ifndef JM_AGENT_COARSE_H
#define JM_AGENT_COARSE_H

#include <jansson.h>

#include "meters/meter.h"
#include "platform/thread.h"

/* The latest readings of one meter. */
struct agent_ring {
    struct jm_meter_info info;
    struct jm_dated_energy readings[JM_MOST_DATED];
    uint64_t count;
};

/* It must outlive the meters. */
struct agent_coarse {
    struct jm_monitor monitor;
    JM_ARRAY(struct agent_ring) rings;
    bool is_partial; /* some RAPL zone cannot be read */
};

/* Puts coarse meters in the place of RAPL's, and drops the zones that are not counted. */
jm_status agent_coarsen(struct agent_coarse *coarse, struct jm_found *found);

/* The reply to GET /cpu. NULL when memory is short. */
json_t *agent_coarse_json(struct agent_coarse *coarse, int64_t after_ns);

#endif
