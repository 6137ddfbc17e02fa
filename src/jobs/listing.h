/* Which processes there are. */
#ifndef JM_JOBS_LISTING_H
#define JM_JOBS_LISTING_H

#include "jobs/processes.h"

/* Adds the new ones, and sets is_listed of all that exist. False, with errno, if /proc cannot be listed. */
bool jm_processes_list(struct jm_processes *processes, int64_t now_ns);

#endif
