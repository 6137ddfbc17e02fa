/* Where things are, by the environment. Each function is false if the path does not fit. */
#ifndef JM_PLATFORM_PATHS_H
#define JM_PLATFORM_PATHS_H

#include <stdbool.h>
#include <stddef.h>

/* JOULEMARK_SYSFS or "/sys"; JOULEMARK_PROCFS or "/proc". */
const char *jm_sysfs_root(void);
const char *jm_procfs_root(void);

/* name is relative to the root: "class/powercap". */
bool jm_sysfs_path(const char *name, char *path, size_t size);
bool jm_procfs_path(const char *name, char *path, size_t size);

enum jm_home_kind { JM_HOME_CONFIG, JM_HOME_CACHE, JM_HOME_DATA };

/* name under JOULEMARK_HOME, else under "joulemark" in the XDG folder of that kind. Makes nothing. False too
 * where the environment names no home. */
bool jm_home_path(enum jm_home_kind kind, const char *name, char *path, size_t size);

#endif
