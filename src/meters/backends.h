/* The search of each back end. backends.c lists those that this system has. Each adds what it finds, and a
 * notice for what it cannot read; finding nothing is no failure. */
#ifndef JM_METERS_BACKENDS_H
#define JM_METERS_BACKENDS_H

#include "meters/meter.h"

jm_status jm_find_nvidia(const struct jm_meter_request *request, struct jm_found *found);
jm_status jm_find_amd(const struct jm_meter_request *request, struct jm_found *found);
jm_status jm_find_intel(const struct jm_meter_request *request, struct jm_found *found);

jm_status jm_find_cray(struct jm_found *found);
jm_status jm_find_jetson(struct jm_found *found);
jm_status jm_find_acpi(struct jm_found *found);
jm_status jm_find_battery(struct jm_found *found);

jm_status jm_find_rapl(struct jm_found *found);

/* RAPL as an agent on this machine hands it out, where this user may not read it. */
jm_status jm_find_agent(struct jm_found *found);

jm_status jm_find_emi(struct jm_found *found);

/* Every part of an Apple chip that the request wants, from one process. It may wait 10 s for that. */
jm_status jm_find_powermetrics(const struct jm_meter_request *request, struct jm_found *found);

#endif
