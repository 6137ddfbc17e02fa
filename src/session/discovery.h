#ifndef JM_SESSION_DISCOVERY_H
#define JM_SESSION_DISCOVERY_H

#include "meters/meter.h"

/* Finds the wanted meters. A driver that hangs is left behind, with a notice. */
jm_status jm_discover(const struct jm_meter_request *request, struct jm_found *found);

#endif
