/* Folders of one-value files under /sys, and meters that read such files. */
#ifndef JM_METERS_LINUX_SYSFS_H
#define JM_METERS_LINUX_SYSFS_H

#include "meters/found.h"

/* An empty path is a folder that holds nothing. */
struct jm_folder {
    char path[1024];
};

typedef JM_ARRAY(struct jm_folder) jm_folders;

/* name is relative to the root of /sys. */
struct jm_folder jm_sysfs_folder(const char *name);
struct jm_folder jm_folder_in(const struct jm_folder *folder, const char *name);
const char *jm_folder_name(const struct jm_folder *folder);

/* Adds the entries that start with prefix, "card2" before "card10". False when memory is short. */
bool jm_list_folder(const struct jm_folder *folder, const char *prefix, jm_folders *entries);

bool jm_has_attribute(const struct jm_folder *folder, const char *name);

/* These set errno on failure, and leave the text empty. */
bool jm_attribute_text(const struct jm_folder *folder, const char *name, char *text, size_t size);
bool jm_attribute_is(const struct jm_folder *folder, const char *name, const char *word);

/* NAN unless it holds one decimal number. */
double jm_attribute_number(const struct jm_folder *folder, const char *name);

/* Copies the rest of the line that starts with key, such as "DRIVER=" in a uevent file. */
bool jm_line_after(const char *lines, const char *key, char *text, size_t size);

/* Says by errno why the attribute gave no number, and returns JM_READ_FAILED. */
enum jm_read jm_attribute_failed(struct jm_meter *meter, const char *name);

/* Whether it is there, but not for this user. */
bool jm_attribute_is_forbidden(const struct jm_folder *folder, const char *name);

struct jm_sysfs_meter {
    struct jm_meter meter;
    struct jm_folder folder;
    char energy[32], power[32]; /* names of attributes, for the meter's own operations */
    char voltage[32];
};

static inline struct jm_sysfs_meter *jm_sysfs_meter_of(struct jm_meter *meter) {
    return (struct jm_sysfs_meter *)meter;
}

/* Adds a copy, whose close operation must be jm_close_sysfs_meter. */
jm_status jm_add_sysfs_meter(const struct jm_sysfs_meter *meter, struct jm_found *found);
void jm_close_sysfs_meter(struct jm_meter *meter);

/* For a reading that is a true average over window_ns, and comes rolling or once a window. */
struct jm_sensor_facts jm_averaged_power(int64_t window_ns, double ceiling_w);

/* For one of which nothing is known but that it follows the load within delay_ns. */
struct jm_sensor_facts jm_delayed_power(int64_t delay_ns, double ceiling_w);

#endif
