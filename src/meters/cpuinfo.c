#include "meters/cpuinfo.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "platform/files.h"
#include "platform/paths.h"

static enum jm_cpu_vendor vendor_of(const char *id) {
    if (strcmp(id, "GenuineIntel") == 0) {
        return JM_CPU_INTEL;
    }
    if (strcmp(id, "AuthenticAMD") == 0) {
        return JM_CPU_AMD;
    }
    if (strcmp(id, "HygonGenuine") == 0) {
        return JM_CPU_HYGON;
    }
    return strcmp(id, "0x41") == 0 ? JM_CPU_ARM : JM_CPU_UNKNOWN;
}

static void take_field(const char *key, const char *value, struct jm_cpu_identity *cpu) {
    if (strcmp(key, "vendor_id") == 0 || strcmp(key, "CPU implementer") == 0) {
        cpu->vendor = vendor_of(value);
    } else if (strcmp(key, "cpu family") == 0) {
        cpu->family = strtol(value, NULL, 10);
    } else if (strcmp(key, "model") == 0) {
        cpu->model = strtol(value, NULL, 10);
    } else if (strcmp(key, "CPU part") == 0) {
        cpu->model = strtol(value, NULL, 16);
    } else if (strcmp(key, "stepping") == 0) {
        cpu->stepping = strtol(value, NULL, 10);
    }
}

struct jm_cpu_identity jm_cpu_identify(void) {
    /* Only the start is read: the kernel takes milliseconds to list every processor of a large machine. */
    char path[PATH_MAX], text[2048] = "";
    if (jm_procfs_path("cpuinfo", path, sizeof path)) {
        jm_read_file(path, text, sizeof text, NULL);
    }
    struct jm_cpu_identity cpu = {0};
    int processors = 0;
    for (char *line = text, *end = NULL; (end = strchr(line, '\n')) != NULL; line = end + 1) {
        *end = '\0';
        char *colon = strchr(line, ':');
        if (colon == NULL) {
            continue;
        }
        *colon = '\0';
        const char *key = jm_trim(line);
        if (strcmp(key, "processor") == 0 && ++processors > 1) {
            break;
        }
        take_field(key, jm_trim(colon + 1), &cpu);
    }
    return cpu;
}
