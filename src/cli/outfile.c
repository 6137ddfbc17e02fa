#include "cli/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "cluster/launch.h"
#include "platform/clock.h"
#include "platform/files.h"
#include "platform/streams.h"

#define MOST_LINKS 40

static bool expand(const char *pattern, char *path, size_t size) {
    char host[256], rank[16];
    const int number = cluster_launch_here().rank;
    jm_format_text(rank, sizeof rank, "%d", number > 0 ? number : 0);
    path[0] = '\0';
    for (size_t length = 0; *pattern != '\0'; pattern++) {
        const char plain[] = {*pattern, '\0'};
        const char *piece = plain;
        if (pattern[0] == '%' && pattern[1] != '\0' && strchr("hr%", pattern[1]) != NULL) {
            pattern++;
            piece = *pattern == 'h' ? cluster_node_name(host, sizeof host) : *pattern == 'r' ? rank : "%";
        }
        if (!jm_copy_text(path + length, size - length, piece)) {
            return false;
        }
        length += strlen(piece);
    }
    return true;
}

/* Where a file that does not exist yet would be made: past dangling links, in a folder named in full. False
 * sets errno. */
static bool future_place(const char *path, char place[PATH_MAX]) {
    char current[PATH_MAX], folder[PATH_MAX], copy[PATH_MAX], target[PATH_MAX];
    jm_copy_text(current, sizeof current, path);
    for (int links = 0; links < MOST_LINKS; links++) {
        jm_copy_text(copy, sizeof copy, current);
        if (realpath(dirname(copy), folder) == NULL) {
            return false;
        }
        const ssize_t length = readlink(current, target, sizeof target - 1);
        errno = ENAMETOOLONG;
        if (length < 0) {
            jm_copy_text(copy, sizeof copy, current);
            return jm_format_text(place, PATH_MAX, "%s/%s", folder, basename(copy));
        }
        target[length] = '\0';
        if (!jm_format_text(current, sizeof current, "%s/%s", target[0] == '/' ? "" : folder, target)) {
            return false;
        }
    }
    errno = ELOOP;
    return false;
}

/* Tries a neighbour, since access() says yes to root where the file system will say no. Returns an errno. */
static int probe_creation(const char *path) {
    char place[PATH_MAX], probe[PATH_MAX];
    if (path[strlen(path) - 1] == '/') {
        return EISDIR;
    }
    if (!future_place(path, place)) {
        return errno;
    }
    if (!jm_format_text(probe, sizeof probe, "%s/.joulemark.%d.%lld", dirname(place), (int)getpid(),
                        (long long)jm_now_ns())) {
        return ENAMETOOLONG;
    }
    const int descriptor = open(probe, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        return errno == ENOENT ? EACCES : errno;
    }
    const int error = jm_write_all(descriptor, "\n", 1) ? 0 : errno;
    close(descriptor);
    unlink(probe);
    return error;
}

/* The standard stream that already writes there, as with /dev/stdout; else -1. */
static int standard_stream_at(const char *path) {
    if (strcmp(path, "-") == 0) {
        return STDOUT_FILENO;
    }
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (jm_writes_to(descriptor, path)) {
            return descriptor;
        }
    }
    return -1;
}

/* Returns 0 or an errno. */
static int probe(const char *path) {
    struct stat existing;
    if (standard_stream_at(path) >= 0) {
        return 0;
    }
    if (stat(path, &existing) != 0) {
        return errno == ENOENT ? probe_creation(path) : errno;
    }
    if (S_ISFIFO(existing.st_mode)) {
        /* Opening and closing it would end its reader. */
        return access(path, W_OK) == 0 ? 0 : errno;
    }
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (descriptor < 0) {
        return errno;
    }
    close(descriptor);
    return 0;
}

static bool complain(const struct cli_outfile *file, int error) {
    return cli_refuse("--%s: cannot write '%s': %s", file->flag, file->path,
                      error == ENOENT   ? "its folder does not exist; make it first"
                      : error == EISDIR ? "that is a folder; name a file"
                                        : strerror(error));
}

bool cli_outfile_prepare(struct cli_outfile *file, const struct cli_args *args, const char *flag) {
    const char *pattern = cli_value(args, flag);
    file->flag = pattern != NULL ? flag : NULL;
    file->path[0] = '\0';
    if (pattern == NULL) {
        return true;
    }
    if (!expand(pattern, file->path, sizeof file->path)) {
        return cli_refuse("--%s: the path '%.40s...' is too long", flag, pattern);
    }
    if (file->path[0] == '\0') {
        return cli_refuse("--%s: the path is empty; name a file", flag);
    }
    const int error = probe(file->path);
    return error == 0 || complain(file, error);
}

bool cli_outfile_is_stdout(const struct cli_outfile *file) {
    return file->flag != NULL && standard_stream_at(file->path) == STDOUT_FILENO;
}

static bool same_regular_file(const char *a, const char *b) {
    struct stat a_stat, b_stat;
    const bool a_exists = stat(a, &a_stat) == 0, b_exists = stat(b, &b_stat) == 0;
    if (a_exists || b_exists) {
        return a_exists && b_exists && S_ISREG(a_stat.st_mode) && jm_is_same_file(a, b);
    }
    char a_place[PATH_MAX], b_place[PATH_MAX];
    return future_place(a, a_place) && future_place(b, b_place) && strcmp(a_place, b_place) == 0;
}

bool cli_outfile_spares(const struct cli_outfile *file, const char *other_path, const char *other) {
    return file->flag == NULL || !same_regular_file(file->path, other_path) ||
           cli_refuse("--%s: '%s' is also %s; name another file", file->flag, file->path, other);
}

bool cli_outfiles_differ(const struct cli_outfile *const *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < count && files[i]->flag != NULL; j++) {
            char other[64];
            snprintf(other, sizeof other, "the file of --%s", files[i]->flag);
            if (!cli_outfile_spares(files[j], files[i]->path, other)) {
                return false;
            }
        }
    }
    return true;
}

/* Returns 0 or an errno. */
static int write_in_place(const char *path, const char *bytes, size_t length) {
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
    if (descriptor < 0) {
        return errno;
    }
    const int error = jm_write_all(descriptor, bytes, length) ? 0 : errno;
    return close(descriptor) == 0 || error != 0 ? error : errno;
}

static int replace(const char *path, const char *bytes, size_t length) {
    struct stat old;
    const bool exists = lstat(path, &old) == 0;
    /* A new file in its place would lose a link, a device or an owner. */
    if (exists && (!S_ISREG(old.st_mode) || old.st_nlink > 1 || old.st_uid != geteuid())) {
        return write_in_place(path, bytes, length);
    }
    if (jm_write_file_atomically(path, bytes, length)) {
        return !exists || chmod(path, old.st_mode & 07777) == 0 ? 0 : errno;
    }
    /* Unless space ran out, it is the folder that refuses a second file, or a mount that refuses a rename. */
    const int error = errno;
    return error == ENOSPC || error == EDQUOT || error == EFBIG ? error : write_in_place(path, bytes, length);
}

bool cli_outfile_write(const struct cli_outfile *file, const char *bytes, size_t length) {
    const int stream = standard_stream_at(file->path);
    if (stream >= 0) {
        return cli_write(stream, bytes, length) || complain(file, errno);
    }
    const int error = replace(file->path, bytes, length);
    return error == 0 || complain(file, error);
}

bool cli_outfile_append(const struct cli_outfile *file, const char *bytes, size_t length) {
    struct stat old;
    if (standard_stream_at(file->path) >= 0 || stat(file->path, &old) != 0 || !S_ISREG(old.st_mode) ||
        old.st_size == 0) {
        return cli_outfile_write(file, bytes, length);
    }
    const int descriptor = open(file->path, O_RDWR | O_APPEND | O_CLOEXEC);
    if (descriptor < 0) {
        return complain(file, errno);
    }
    char last = '\0';
    const size_t newlines = pread(descriptor, &last, 1, old.st_size - 1) == 1 && last == '\n' ? 1 : 2;
    const int error =
        jm_write_all(descriptor, "\n\n", newlines) && jm_write_all(descriptor, bytes, length) ? 0 : errno;
    return (close(descriptor) == 0 && error == 0) || complain(file, error != 0 ? error : errno);
}
