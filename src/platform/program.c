#include "platform/program.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

bool jm_own_program_folder(char *folder, size_t size) {
    /* Not /proc/self/exe: JOULEMARK_PROCFS may show another namespace's processes. */
    const char *started_as = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    char path[PATH_MAX];
    if (started_as == NULL || realpath(started_as, path) == NULL) {
        return false;
    }
    const size_t length = (size_t)(strrchr(path, '/') - path);
    if (length >= size) {
        return false;
    }
    memcpy(folder, path, length);
    folder[length] = '\0';
    return true;
}
