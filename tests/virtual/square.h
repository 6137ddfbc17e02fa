/* A real card's power readings under a square-wave load, against the external meter beside it. */
#ifndef VIRTUAL_SQUARE_H
#define VIRTUAL_SQUARE_H

#include "virtual/rig.h"

enum { SQUARE_ON, SQUARE_OFF, SQUARE_HALVES };

struct square_half {
    struct rig_figure figure;
    double length_s;
    double meter_w, plain_w; /* the external meter's; the mean of the readings taken in this half */
};

/* card is "a100" or "rtx3090". False where the recordings are absent. */
bool square_run(const char *card, int64_t window_ns, struct square_half halves[SQUARE_HALVES]);

#endif
