/* What a window of steps used. */
#ifndef JM_WRAP_FIGURES_H
#define JM_WRAP_FIGURES_H

#include <stdbool.h>

#include "base/array.h"
#include "joulemark.h"

#define WRAP_MOST_DEVICES 96

/* The devices met so far. An index stays valid for the whole run. */
struct wrap_devices {
    size_t count;
    char *names[WRAP_MOST_DEVICES];
};

struct wrap_figures {
    bool final, partial;
    double energy_j, energy_err_j, duration_s, peak_w;
    double other_j;
    double estimated_j; /* the part of energy_j that is an estimate */
    const char *source;
    double device_j[WRAP_MOST_DEVICES]; /* NAN for one that was not measured */
    double device_peak_w[WRAP_MOST_DEVICES];
};

/* From from_ns to to_ns, less the part from other_from_ns to other_to_ns, which may be empty. */
struct wrap_stretch {
    int64_t from_ns, other_from_ns, other_to_ns, to_ns;
};

/* False, with figures untouched, if the session cannot tell. It does not wait. */
bool wrap_measure(jm_session *session, const struct wrap_stretch *stretch, struct wrap_devices *devices,
                  struct wrap_figures *figures);

void wrap_devices_free(struct wrap_devices *devices);

#endif
