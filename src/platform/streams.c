#include "platform/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

void jm_streams_prepare(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0) {
            /* It gets the lowest free number. Read-only, so that writes fail as they would have. */
            (void)open("/dev/null", O_RDONLY | O_CLOEXEC);
        }
    }
}

bool jm_is_terminal(int descriptor) {
    return isatty(descriptor);
}

void jm_terminal_size(int descriptor, size_t *columns, size_t *rows) {
    struct winsize size = {0};
    ioctl(descriptor, TIOCGWINSZ, &size);
    *columns = size.ws_col;
    *rows = size.ws_row;
}

ssize_t jm_stream_write(int descriptor, const char *bytes, size_t length) {
    ssize_t count = 0;
    while ((count = write(descriptor, bytes, length)) < 0 && errno == EAGAIN) {
        poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
    }
    return count;
}

static bool leads_to(const char *path, const struct stat *file) {
    struct stat found;
    return stat(path, &found) == 0 && found.st_dev == file->st_dev && found.st_ino == file->st_ino;
}

bool jm_writes_to(int descriptor, const char *path) {
    struct stat file;
    return fstat(descriptor, &file) == 0 && leads_to(path, &file) &&
           (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

bool jm_is_same_file(const char *a, const char *b) {
    struct stat file;
    return stat(a, &file) == 0 && leads_to(b, &file);
}

FILE *jm_memory_stream_open(char **text, size_t *length) {
    return open_memstream(text, length);
}

bool jm_memory_stream_close(FILE *stream, char **text, size_t *length) {
    (void)text;
    (void)length;
    const bool is_whole = !ferror(stream);
    return fclose(stream) == 0 && is_whole;
}
