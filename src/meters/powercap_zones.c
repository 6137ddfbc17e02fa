#include "meters/powercap_zones.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>

#include "base/text.h"
#include "platform/files.h"
#include "platform/paths.h"

bool jm_zone_path(const struct jm_zone *zone, const char *file, char *path, size_t size) {
    return jm_format_text(path, size, "%s/class/powercap/%s/%s", jm_sysfs_root(), zone->folder, file);
}

static bool read_number(const struct jm_zone *zone, const char *file, uint64_t *value) {
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    return jm_zone_path(zone, file, path, sizeof path) && jm_read_unsigned(path, value);
}

/* Steps over prefix and the small number after it. */
static bool take_number(const char **text, const char *prefix, int *number) {
    if (!jm_starts_with(*text, prefix)) {
        return false;
    }
    const char *digits = *text + strlen(prefix);
    const size_t length = strspn(digits, "0123456789");
    if (length == 0 || length > 6) {
        return false;
    }
    *number = (int)strtol(digits, NULL, 10);
    *text = digits + length;
    return true;
}

static struct jm_rapl_domain domain_of(const struct jm_zone *zone) {
    static const char *const plain_names[] = {[JM_RAPL_PACKAGE] = "package",
                                              [JM_RAPL_DRAM] = "dram",
                                              [JM_RAPL_CORE] = "core",
                                              [JM_RAPL_UNCORE] = "uncore",
                                              [JM_RAPL_PSYS] = "psys"};
    /* The folder's number is not the socket's, and serves only where no name tells. */
    const int folder_number = (int)(strtoul(strchr(zone->folder, ':') + 1, NULL, 16) & 0xFFFF);
    struct jm_rapl_domain domain = {JM_RAPL_UNKNOWN, folder_number, JM_RAPL_NO_DIE};
    if (strstr(zone->folder, "rapl") == NULL) {
        return domain;
    }
    const char *rest = zone->name;
    if (take_number(&rest, "package-", &domain.package)) {
        take_number(&rest, "-die-", &domain.die);
        domain.role = *rest == '\0' ? JM_RAPL_PACKAGE : JM_RAPL_UNKNOWN;
    } else if (take_number(&rest, "psys-", &domain.package)) {
        domain.role = JM_RAPL_PSYS;
    }
    for (size_t role = 0; role < JM_COUNT_OF(plain_names); role++) {
        if (strcmp(zone->name, plain_names[role]) == 0) {
            domain.role = (enum jm_rapl_role)role;
            domain.package = role == JM_RAPL_PSYS ? 0 : folder_number;
        }
    }
    return domain;
}

/* False for a zone with no energy counter, such as one that only caps power. */
static bool examine(struct jm_zone *zone) {
    char path[PATH_MAX];
    if (!jm_zone_path(zone, "name", path, sizeof path) ||
        !jm_read_line(path, zone->name, sizeof zone->name)) {
        zone->name[0] = '\0';
    }
    zone->domain = domain_of(zone);
    zone->is_mmio = strstr(zone->folder, "mmio") != NULL;
    uint64_t energy_uj = 0;
    if (read_number(zone, "energy_uj", &energy_uj)) {
        zone->access = JM_ZONE_READABLE;
    } else if (errno == EACCES || errno == EPERM) {
        zone->access = JM_ZONE_FORBIDDEN;
    } else if (errno == ENOENT || errno == ENOTDIR) {
        /* A container hides the link's target, or lays an empty folder over it. */
        zone->access = JM_ZONE_MASKED;
        return strstr(zone->folder, "rapl") != NULL &&
               (*zone->name == '\0' || jm_rapl_is_counted(zone->domain.role));
    } else {
        zone->access = JM_ZONE_FAILING;
    }
    read_number(zone, "max_energy_range_uj", &zone->range_uj);
    return true;
}

static void inherit_package(struct jm_zone *zone, const struct jm_zones *zones) {
    for (size_t i = 0; i < zones->list.count; i++) {
        const struct jm_zone *parent = &zones->list.at[i];
        if (parent->domain.role == JM_RAPL_PACKAGE && jm_starts_with(zone->folder, parent->folder) &&
            zone->folder[strlen(parent->folder)] == ':') {
            zone->domain.package = parent->domain.package;
            zone->domain.die = parent->domain.die;
        }
    }
}

static int by_domain(const void *a, const void *b) {
    const struct jm_zone *first = a, *second = b;
    const int differences[] = {(int)first->domain.role - (int)second->domain.role,
                               first->domain.package - second->domain.package,
                               first->is_mmio - second->is_mmio, first->domain.die - second->domain.die};
    for (size_t i = 0; i < JM_COUNT_OF(differences); i++) {
        if (differences[i] != 0) {
            return differences[i];
        }
    }
    return strcmp(first->folder, second->folder);
}

bool jm_zones_scan(struct jm_zones *zones) {
    char path[PATH_MAX];
    DIR *folder = jm_sysfs_path("class/powercap", path, sizeof path) ? opendir(path) : NULL;
    if (folder == NULL) {
        zones->forbidden = errno == EACCES;
        return true;
    }
    bool stored = true;
    for (const struct dirent *entry = NULL; stored && (entry = readdir(folder)) != NULL;) {
        struct jm_zone zone = {0};
        /* A name with no colon is a kind of control, not a zone. */
        if (strchr(entry->d_name, ':') != NULL &&
            jm_copy_text(zone.folder, sizeof zone.folder, entry->d_name) && examine(&zone)) {
            stored = jm_array_push(&zones->list, zone);
        }
    }
    closedir(folder);
    for (size_t i = 0; i < zones->list.count; i++) {
        inherit_package(&zones->list.at[i], zones);
    }
    if (zones->list.count > 0) {
        qsort(zones->list.at, zones->list.count, sizeof *zones->list.at, by_domain);
    }
    return stored;
}
