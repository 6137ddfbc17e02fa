/* The GPUs of one maker that the kernel shows, and which of them a job wants. */
#ifndef JM_METERS_LINUX_DRM_H
#define JM_METERS_LINUX_DRM_H

#include "meters/linux/sysfs.h"

struct jm_drm_card {
    struct jm_folder device, hwmon;
    char pci[16];       /* "" if not known */
    unsigned device_id; /* 0 likewise */
};

typedef JM_ARRAY(struct jm_drm_card) jm_drm_cards;

struct jm_drm_maker {
    unsigned vendor_id;
    const char *drivers[2]; /* their hwmon folders have these names too */
};

/* In PCI order, each once, without partitions and connectors. False when memory is short. */
bool jm_list_drm_cards(const struct jm_drm_maker *maker, jm_drm_cards *cards);

enum { JM_MOST_GPU_UNITS = 128 };

/* What a program takes for one GPU: a card, one die of it, or a partition. */
struct jm_gpu_unit {
    size_t card;
    char uuid[48]; /* "" if it has none */
    bool is_visible, is_wanted;
};

/* A program's numbering of them. */
struct jm_gpu_view {
    struct jm_gpu_unit *at[JM_MOST_GPU_UNITS];
    size_t count;
};

/* Keeps those that the variable's list names, in its order. False if an entry named none, which ends the
 * list. */
bool jm_narrow_gpu_view(struct jm_gpu_view *view, const char *list);

/* Marks the visible and the wanted units, lists the wanted ones in the order asked for, and counts all into
 * the census. Returns the number of the first. */
int jm_choose_gpu_units(const struct jm_meter_request *request, struct jm_gpu_unit *units, size_t count,
                        const struct jm_gpu_view *view, struct jm_gpu_view *wanted,
                        struct jm_gpu_census *census);

#endif
