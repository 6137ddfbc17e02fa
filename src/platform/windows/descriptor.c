#include "platform/descriptor.h"

/* A child gets handles, not numbers, and a program with no console still has its three streams. */
int jm_open_aside(const char *path, int flags, unsigned mode) {
    return open(path, flags | O_CLOEXEC, mode & (_S_IREAD | _S_IWRITE));
}
