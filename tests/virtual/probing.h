/* `doctor --probe` on the rig. */
#ifndef VIRTUAL_PROBING_H
#define VIRTUAL_PROBING_H

#include <jansson.h>

#include "virtual/rig.h"

/* Probes card 0 with a load of that power. Returns what is then remembered, or NULL if the probe failed. */
json_t *probing_run(const char *machine, unsigned seed, double watts);

/* Found minus true; NAN where nothing was found. */
struct probing_miss {
    double period_ms, window_ms, lag_ms;
    bool is_inside; /* the true window and lag, within their stated errors */
};

struct sensor_kind;
struct probing_miss probing_miss(const struct sensor_kind *kind, unsigned seed);

/* A field in seconds, or NAN. */
double probing_ms(const json_t *object, const char *key);

#endif
