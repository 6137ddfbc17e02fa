/* Watches a command's NVIDIA cards for processes that are not the command's. */
#ifndef JM_METERS_LINUX_NEIGHBOURS_H
#define JM_METERS_LINUX_NEIGHBOURS_H

#include "meters/meter.h"

struct jm_neighbours;

/* Call it before the command starts. is_descendant decides by this process's own numbering. NULL if no card
 * can be watched. */
struct jm_neighbours *jm_neighbours_watch(const struct jm_meter_info *meters, size_t count,
                                          bool (*is_descendant)(int32_t pid));

/* True, with a notice, if one has been seen. */
bool jm_neighbours_found(struct jm_neighbours *neighbours, struct jm_notice *notice);

/* NULL is allowed. */
void jm_neighbours_stop(struct jm_neighbours *neighbours);

#endif
