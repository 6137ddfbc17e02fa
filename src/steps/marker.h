/* What a line of a log says about the training loop. */
#ifndef JM_STEPS_MARKER_H
#define JM_STEPS_MARKER_H

#include <stdbool.h>
#include <stdint.h>

enum jm_marker_kind {
    JM_MARKER_NONE,
    JM_MARKER_STEP,
    JM_MARKER_WARMUP,
    JM_MARKER_OTHER, /* validation or a checkpoint */
    JM_MARKER_RESUME
};

/* Numbers are -1 where the log does not give them. */
struct jm_marker {
    enum jm_marker_kind kind;
    bool bar;
    uint32_t counter; /* the same for lines that print the same counter */
    int64_t step, total, epoch, rank;
};

#endif
