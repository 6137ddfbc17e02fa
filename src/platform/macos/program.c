#include "platform/program.h"

#include <limits.h>
#include <mach-o/dyld.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

bool jm_own_program_folder(char *folder, size_t size) {
    char started_as[PATH_MAX], path[PATH_MAX];
    uint32_t room = sizeof started_as;
    if (_NSGetExecutablePath(started_as, &room) != 0 || realpath(started_as, path) == NULL) {
        return false;
    }
    *strrchr(path, '/') = '\0';
    return jm_copy_text(folder, size, path);
}
