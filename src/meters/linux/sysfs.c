#include "meters/linux/sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/files.h"
#include "platform/paths.h"

struct jm_folder jm_sysfs_folder(const char *name) {
    struct jm_folder folder;
    if (!jm_sysfs_path(name, folder.path, sizeof folder.path)) {
        folder.path[0] = '\0';
    }
    return folder;
}

struct jm_folder jm_folder_in(const struct jm_folder *folder, const char *name) {
    struct jm_folder inner;
    if (folder->path[0] == '\0' ||
        !jm_format_text(inner.path, sizeof inner.path, "%s/%s", folder->path, name)) {
        inner.path[0] = '\0';
    }
    return inner;
}

const char *jm_folder_name(const struct jm_folder *folder) {
    const char *slash = strrchr(folder->path, '/');
    return slash != NULL ? slash + 1 : folder->path;
}

static int by_version(const void *a, const void *b) {
    return strverscmp(((const struct jm_folder *)a)->path, ((const struct jm_folder *)b)->path);
}

bool jm_list_folder(const struct jm_folder *folder, const char *prefix, jm_folders *entries) {
    DIR *listing = opendir(folder->path);
    if (listing == NULL) {
        return true;
    }
    const size_t before = entries->count;
    bool stored = true;
    for (const struct dirent *entry = readdir(listing); stored && entry != NULL; entry = readdir(listing)) {
        if (entry->d_name[0] != '.' && jm_starts_with(entry->d_name, prefix)) {
            stored = jm_array_push(entries, jm_folder_in(folder, entry->d_name));
        }
    }
    closedir(listing);
    if (entries->count > before) {
        qsort(entries->at + before, entries->count - before, sizeof *entries->at, by_version);
    }
    return stored;
}

bool jm_has_attribute(const struct jm_folder *folder, const char *name) {
    return access(jm_folder_in(folder, name).path, F_OK) == 0;
}

bool jm_attribute_is_forbidden(const struct jm_folder *folder, const char *name) {
    return eaccess(jm_folder_in(folder, name).path, R_OK) != 0 && errno == EACCES;
}

bool jm_attribute_text(const struct jm_folder *folder, const char *name, char *text, size_t size) {
    const bool is_read = jm_read_line(jm_folder_in(folder, name).path, text, size);
    if (!is_read) {
        text[0] = '\0';
    }
    return is_read;
}

bool jm_attribute_is(const struct jm_folder *folder, const char *name, const char *word) {
    char text[64];
    return jm_attribute_text(folder, name, text, sizeof text) && jm_equal_ignoring_case(text, word);
}

double jm_attribute_number(const struct jm_folder *folder, const char *name) {
    char text[64];
    double number = NAN;
    if (jm_attribute_text(folder, name, text, sizeof text) && !jm_parse_number(text, &number)) {
        errno = EINVAL;
    }
    return number;
}

bool jm_line_after(const char *lines, const char *key, char *text, size_t size) {
    text[0] = '\0';
    for (const char *line = lines; *line != '\0'; line += strspn(line, "\r\n")) {
        const size_t length = strcspn(line, "\r\n");
        if (jm_starts_with(line, key)) {
            const size_t room = length - strlen(key) + 1;
            jm_copy_text(text, room < size ? room : size, line + strlen(key));
            jm_trim(text);
            return true;
        }
        line += length;
    }
    return false;
}

enum jm_read jm_attribute_failed(struct jm_meter *meter, const char *name) {
    char why[sizeof meter->failure];
    jm_format_text(why, sizeof why, "%s: %s", name, errno == EINVAL ? "no usable number" : strerror(errno));
    return jm_meter_failed(meter, why);
}

jm_status jm_add_sysfs_meter(const struct jm_sysfs_meter *meter, struct jm_found *found) {
    struct jm_sysfs_meter *copy = malloc(sizeof *copy);
    if (copy == NULL) {
        return jm_fail_memory();
    }
    *copy = *meter;
    copy->meter.fragility = JM_STURDY;
    return jm_found_add(found, &copy->meter);
}

void jm_close_sysfs_meter(struct jm_meter *meter) {
    free(meter);
}

struct jm_sensor_facts jm_averaged_power(int64_t window_ns, double ceiling_w) {
    struct jm_sensor_facts facts = jm_delayed_power(window_ns / 2, ceiling_w);
    facts.power_window_ns = window_ns;
    return facts;
}

struct jm_sensor_facts jm_delayed_power(int64_t delay_ns, double ceiling_w) {
    return (struct jm_sensor_facts){
        .power_is_slow = true, .power_period_ns = delay_ns, .ceiling_w = ceiling_w};
}
