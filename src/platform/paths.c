#include "platform/paths.h"

#include <stdlib.h>

#include "base/text.h"

/* An empty variable counts as unset. */
static const char *variable_or(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value != NULL && *value != '\0' ? value : otherwise;
}

const char *jm_sysfs_root(void) {
    return variable_or("JOULEMARK_SYSFS", "/sys");
}

const char *jm_procfs_root(void) {
    return variable_or("JOULEMARK_PROCFS", "/proc");
}

bool jm_sysfs_path(const char *name, char *path, size_t size) {
    return jm_format_text(path, size, "%s/%s", jm_sysfs_root(), name);
}

bool jm_procfs_path(const char *name, char *path, size_t size) {
    return jm_format_text(path, size, "%s/%s", jm_procfs_root(), name);
}

bool jm_home_path(enum jm_home_kind kind, const char *name, char *path, size_t size) {
    static const struct {
        const char *variable, *under_home;
    } xdg[] = {[JM_HOME_CONFIG] = {"XDG_CONFIG_HOME", ".config"},
               [JM_HOME_CACHE] = {"XDG_CACHE_HOME", ".cache"},
               [JM_HOME_DATA] = {"XDG_DATA_HOME", ".local/share"}};
    const char *own = variable_or("JOULEMARK_HOME", NULL);
    if (own != NULL) {
        return jm_format_text(path, size, "%s/%s", own, name);
    }
    /* The XDG specification has relative paths ignored. */
    const char *base = variable_or(xdg[kind].variable, "");
    if (*base == '/') {
        return jm_format_text(path, size, "%s/joulemark/%s", base, name);
    }
    const char *home = variable_or("HOME", NULL);
    return home != NULL && jm_format_text(path, size, "%s/%s/joulemark/%s", home, xdg[kind].under_home, name);
}
