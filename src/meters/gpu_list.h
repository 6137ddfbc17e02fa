/* Lists of GPUs as people write them: "0,2", "GPU-8932f937,MIG-1c6d". */
#ifndef JM_METERS_GPU_LIST_H
#define JM_METERS_GPU_LIST_H

#include <stdbool.h>

#include "meters/meter.h"

struct jm_gpu_entry {
    char text[128];
};

/* Takes the next entry, without spaces around it. *rest starts as the list; false after its last entry. An
 * empty list has none, and a last comma is ignored. */
bool jm_next_gpu_entry(const char **rest, struct jm_gpu_entry *entry);

bool jm_gpu_list_is_all(const char *list);

/* Whether the request has a list of cards, rather than a rule. */
bool jm_names_gpus(const struct jm_meter_request *request);

/* Whether the entry is a customary way to say "no more cards". */
bool jm_ends_gpu_list(const char *entry);

/* The name of the first variable that is set among those that limit a job's GPUs; else CUDA's. */
const char *jm_visibility_variable(void);

/* JM_INVALID unless the list is "all", or every entry has the form of an index or a UUID. */
jm_status jm_check_gpu_list(const char *list);

#endif
