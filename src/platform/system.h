/* Names and habits that differ from system to system. */
#ifndef JM_PLATFORM_SYSTEM_H
#define JM_PLATFORM_SYSTEM_H

#include <stdbool.h>

struct jm_system {
    const char *name;
    const char *shell, *shell_flag; /* they run the command line that follows */
    bool has_backslash_paths;       /* so a backslash in a command line escapes nothing */
    const char *nvml_library;
};

extern const struct jm_system jm_system;

#endif
