/* Who uses AMD's and Intel's GPUs: DRM clients in /proc/PID/fdinfo, and ROCm's processes in /sys. */
#ifndef JM_JOBS_DRM_H
#define JM_JOBS_DRM_H

#include "jobs/cards.h"
#include "jobs/processes.h"

struct jm_drm_descriptor {
    int32_t pid, number;
};

struct jm_drm_client {
    char pci[16];
    uint64_t id;
    double busy_ns, cycles, total_cycles; /* the highest seen, since they may dip */
    double memory_bytes;                  /* -1 if not reported */
    double work;                          /* in engines' worth */
    int64_t seen_ns, worked_ns, owner_started;
    int32_t owner;
};

struct jm_rocm_node {
    char pci[16];
    uint64_t id;
};

/* A zeroed one is empty. */
struct jm_drm {
    JM_ARRAY(struct jm_drm_descriptor) descriptors;
    JM_ARRAY(struct jm_drm_client) clients;
    JM_ARRAY(struct jm_rocm_node) nodes;
    bool has_sought_nodes;
};

/* After a scan: lists the users of each card that has a PCI address and no watch. */
void jm_drm_survey(struct jm_drm *drm, struct jm_processes *processes, jm_job_cards *cards, int64_t now_ns);

void jm_drm_free(struct jm_drm *drm);

/* For this part's own files. A runtime opens every card that it can see, and takes a little memory on each.
 */
#define JM_DRM_LEAST_MEMORY_BYTES (16.0 * 1024 * 1024)
struct jm_job_card *jm_drm_card(const jm_job_cards *cards, const char *pci);
void jm_rocm_survey(struct jm_drm *drm, const jm_job_cards *cards);

#endif
