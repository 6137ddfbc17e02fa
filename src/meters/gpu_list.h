/* Lists of GPUs as people write them: "0,2", "GPU-8932f937,MIG-1c6d". */
#ifndef JM_METERS_GPU_LIST_H
#define JM_METERS_GPU_LIST_H

#include <stdbool.h>

#include "joulemark.h"

struct jm_gpu_entry {
    char text[128];
};

/* Takes the next entry, without spaces around it. *rest starts as the list; false after its last entry. An
 * empty list has none, and a last comma is ignored. */
bool jm_next_gpu_entry(const char **rest, struct jm_gpu_entry *entry);

bool jm_gpu_list_is_all(const char *list);

/* JM_INVALID unless the list is "all", or every entry has the form of an index or a UUID. */
jm_status jm_check_gpu_list(const char *list);

#endif
