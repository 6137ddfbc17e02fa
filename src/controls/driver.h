/* The driver's calls that the controls need. None takes longer than 10 s: one that hangs is left behind, and
 * gives JM_NVML_ERROR_TIMEOUT. */
#ifndef JM_CONTROLS_DRIVER_H
#define JM_CONTROLS_DRIVER_H

#include "meters/nvidia.h"

struct driver_limits {
    unsigned current_mw, lowest_mw, highest_mw;
};

/* What a card does not report is 0. */
struct driver_clocks {
    unsigned base_mhz, highest_mhz;
};

/* NULL, with jm_last_error(), if the driver does not start. */
struct jm_nvml *driver_open(void);

jm_nvml_code driver_read_limits(struct jm_nvml *nvml, const char *uuid, struct driver_limits *limits);
jm_nvml_code driver_read_clocks(struct jm_nvml *nvml, const char *uuid, struct driver_clocks *clocks);

/* *reported_mw is what the card then says that its limit is. */
jm_nvml_code driver_set_limit(struct jm_nvml *nvml, const char *uuid, unsigned limit_mw,
                              unsigned *reported_mw);

jm_nvml_code driver_lock(struct jm_nvml *nvml, const char *uuid, unsigned mhz);
jm_nvml_code driver_unlock(struct jm_nvml *nvml, const char *uuid);

/* Some cards keep whole watts only. */
static inline bool driver_limits_agree(unsigned a_mw, unsigned b_mw) {
    return (a_mw > b_mw ? a_mw - b_mw : b_mw - a_mw) < 1000;
}

#endif
