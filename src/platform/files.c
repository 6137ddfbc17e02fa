#include "platform/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/clock.h"

static bool fail_with(int error) {
    errno = error;
    return false;
}

/* Fills the buffer or reaches the end. Returns 0 or an errno. */
static int read_up_to(int descriptor, char *bytes, size_t size, size_t *filled) {
    while (*filled < size) {
        const ssize_t count = read(descriptor, bytes + *filled, size - *filled);
        if (count == 0) {
            break;
        }
        if (count > 0) {
            *filled += (size_t)count;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

bool jm_read_file(const char *path, char *text, size_t size, size_t *length) {
    text[0] = '\0';
    /* O_NONBLOCK: a pipe in a file's place must not hang the caller. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        return false;
    }
    size_t filled = 0;
    int error = read_up_to(descriptor, text, size, &filled);
    close(descriptor);
    if (filled == size) {
        filled--;
        error = EFBIG;
    }
    text[filled] = '\0';
    if (length != NULL) {
        *length = filled;
    }
    return error == 0 || fail_with(error);
}

bool jm_read_line(const char *path, char *text, size_t size) {
    size_t length = 0;
    if (!jm_read_file(path, text, size, &length)) {
        return false;
    }
    if (strlen(text) != length) {
        return fail_with(EINVAL);
    }
    return jm_copy_text(text, size, jm_trim(text));
}

bool jm_read_unsigned(const char *path, uint64_t *value) {
    char text[64];
    if (!jm_read_line(path, text, sizeof text)) {
        return fail_with(errno == EFBIG ? EINVAL : errno);
    }
    return jm_parse_unsigned(text, value) || fail_with(EINVAL);
}

static bool make_folder(const char *path) {
    if (mkdir(path, 0700) == 0) {
        return true;
    }
    const int error = errno;
    struct stat existing;
    if (stat(path, &existing) != 0) {
        return fail_with(error);
    }
    return S_ISDIR(existing.st_mode) || fail_with(ENOTDIR);
}

bool jm_make_parent_folders(const char *file_path) {
    char path[PATH_MAX];
    if (!jm_copy_text(path, sizeof path, file_path)) {
        return fail_with(ENAMETOOLONG);
    }
    for (char *slash = strchr(path, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (slash != path && !make_folder(path)) {
            return false;
        }
        *slash = '/';
    }
    return true;
}

bool jm_make_folders(const char *path) {
    return jm_make_parent_folders(path) && make_folder(path);
}

bool jm_write_all(int descriptor, const void *bytes, size_t length) {
    for (size_t written = 0; written < length;) {
        const ssize_t count = write(descriptor, (const char *)bytes + written, length - written);
        if (count >= 0) {
            written += (size_t)count;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool jm_write_file_atomically(const char *path, const void *bytes, size_t length) {
    /* The instant keeps apart threads, and hosts that share a home folder. */
    char draft[PATH_MAX];
    if (!jm_format_text(draft, sizeof draft, "%s.%d.%" PRId64, path, (int)getpid(), jm_now_ns())) {
        return fail_with(ENAMETOOLONG);
    }
    const int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        return false;
    }
    int error = jm_write_all(descriptor, bytes, length) ? 0 : errno;
    if (close(descriptor) != 0 && error == 0) {
        error = errno;
    }
    if (error == 0 && rename(draft, path) != 0) {
        error = errno;
    }
    if (error != 0) {
        unlink(draft);
        return fail_with(error);
    }
    return true;
}
