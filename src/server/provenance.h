/* What stored runs may differ in, and the runs of one `compare` cannot. */
#ifndef JM_SERVER_PROVENANCE_H
#define JM_SERVER_PROVENANCE_H

#include "session/warnings.h"

/* Of different hardware, machines and attribution, and of low coverage. False when memory is short. */
bool provenance_warn(jm_warnings *warnings, const json_t *blocks);

#endif
