#include <fcntl.h>

int pipe2(int ends[2], int flags) {
    if (pipe(ends) != 0) {
        return -1;
    }
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, flags & O_CLOEXEC ? FD_CLOEXEC : 0);
        fcntl(ends[i], F_SETFL, flags & O_NONBLOCK);
    }
    return 0;
}
