/* Work for one GPU, switched on for a chosen time. */
#ifndef JM_PROBE_LOAD_H
#define JM_PROBE_LOAD_H

#include "joulemark.h"

struct probe_load {
    /* Queues work that lasts this long, and returns at once. */
    jm_status (*start)(struct probe_load *load, int64_t length_ns);
    /* Waits for all queued work. */
    jm_status (*finish)(struct probe_load *load);
    void (*close)(struct probe_load *load);
};

/* A load through the CUDA driver library, on the card with this UUID ("GPU-..."). For the calling thread. */
jm_status probe_cuda_load(const char *uuid, struct probe_load **load);

#endif
