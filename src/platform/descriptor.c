#include "platform/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

int jm_open_aside(const char *path, int flags, unsigned mode) {
    const int descriptor = open(path, flags | O_CLOEXEC | O_NOCTTY, mode);
    if (descriptor < 0 || descriptor > STDERR_FILENO) {
        return descriptor;
    }
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}
