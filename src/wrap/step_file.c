#include "wrap/step_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "wrap/channel.h"

#define FLUSH_BYTES ((size_t)64 << 10)
#define MOST_UNWRITTEN ((size_t)1 << 20)
#define LAST_WAIT_MS 1000

/* Opening /dev/stdout anew would empty a log that it is redirected to, and write over it. */
static int standard_stream_at(const char *path) {
    struct stat file;
    struct stat stream;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && stat(path, &file) == 0; fd++) {
        if (fstat(fd, &stream) == 0 && file.st_dev == stream.st_dev && file.st_ino == stream.st_ino) {
            return fd;
        }
    }
    return -1;
}

jm_status wrap_step_file_open(struct wrap_step_file *file, const char *path, bool append) {
    const int stream = path == NULL ? STDERR_FILENO : standard_stream_at(path);
    if (stream >= 0) {
        *file = (struct wrap_step_file){.fd = fcntl(stream, F_DUPFD_CLOEXEC, 3)};
        return file->fd >= 0 ? JM_OK
                             : jm_fail(JM_IO, "cannot write to a standard stream: %s", strerror(errno));
    }
    *file = (struct wrap_step_file){
        .fd =
            open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (append ? O_APPEND : O_TRUNC),
                 0666)};
    if (file->fd < 0 && errno == ENXIO) {
        /* A named pipe whose reader has yet to come. */
        file->fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    }
    return file->fd >= 0 ? JM_OK : jm_fail(JM_IO, "cannot write %s: %s", path, strerror(errno));
}

/* Leaves a file that filled up with whole rows only. */
static void remove_partial_row(const struct wrap_step_file *file) {
    const off_t end = lseek(file->fd, 0, SEEK_CUR);
    if (file->partial_row > 0 && end >= (off_t)file->partial_row &&
        ftruncate(file->fd, end - (off_t)file->partial_row) != 0) {
        return; /* not a regular file */
    }
}

void wrap_step_file_flush(struct wrap_step_file *file) {
    while (file->unwritten.count > 0) {
        const ssize_t written = write(file->fd, file->unwritten.at, file->unwritten.count);
        if (written < 0 && (errno == EAGAIN || errno == EINTR)) {
            return;
        }
        if (written <= 0) {
            file->error = written < 0 ? errno : EIO;
            file->unwritten.count = 0;
            remove_partial_row(file);
            return;
        }
        size_t whole = (size_t)written;
        while (whole > 0 && file->unwritten.at[whole - 1] != '\n') {
            whole--;
        }
        file->partial_row = (whole > 0 ? 0 : file->partial_row) + (size_t)written - whole;
        jm_array_drop_first(&file->unwritten, (size_t)written);
    }
}

/* One line from two pieces. */
static void add(struct wrap_step_file *file, const char *head, const char *tail) {
    if (file->error != 0) {
        return;
    }
    const size_t length = strlen(head) + strlen(tail) + 1;
    if (file->unwritten.count > MOST_UNWRITTEN ||
        !jm_array_reserve(&file->unwritten, file->unwritten.count + length)) {
        file->error = EAGAIN;
        return;
    }
    *stpcpy(stpcpy(file->unwritten.at + file->unwritten.count, head), tail) = '\n';
    file->unwritten.count += length;
    if (file->unwritten.count >= FLUSH_BYTES) {
        wrap_step_file_flush(file);
    }
}

void wrap_step_file_add_line(struct wrap_step_file *file, const char *line) {
    add(file, line, "");
}

static json_t *devices_of(const struct wrap_row *row) {
    json_t *devices = json_object();
    for (size_t i = 0; i < row->devices->count; i++) {
        if (!isnan(row->figures->device_j[i])) {
            json_object_set_new(devices, row->devices->names[i],
                                json_real(row->figures->device_j[i] * row->share));
        }
    }
    return devices;
}

/* json_real() gives NULL for what is not a number, which "o?" writes as null. */
static char *figures_text(const struct wrap_row *row) {
    static const struct wrap_figures NONE = {
        .energy_j = NAN, .energy_err_j = NAN, .duration_s = NAN, .peak_w = NAN, .other_j = NAN};
    const bool measured = row->figures != NULL;
    const struct wrap_figures *figures = measured ? row->figures : &NONE;
    json_t *object =
        json_pack("{so? so? so? so? so? so? so? so? so? ss? so?}", "steps",
                  row->steps > 0 ? json_integer(row->steps) : NULL, "energy_j",
                  json_real(figures->energy_j * row->share), "energy_per_step_j",
                  measured ? json_real(wrap_row_step_j(row)) : NULL, "energy_err_j",
                  json_real(figures->energy_err_j * row->share), "other_j",
                  json_real(figures->other_j * row->share), "duration_s",
                  json_real(figures->duration_s * row->share), "avg_w", json_real(wrap_average_w(figures)),
                  "peak_w", json_real(fmax(figures->peak_w, wrap_average_w(figures))), "devices",
                  measured ? devices_of(row) : NULL, "source", figures->source, "partial",
                  measured ? json_boolean(figures->partial) : NULL);
    char *text = json_dumps(object, JSON_REAL_PRECISION(10));
    json_decref(object);
    return text;
}

void wrap_step_file_add_row(struct wrap_step_file *file, const struct wrap_row *row) {
    if (file->figures.text == NULL || file->figures.window != row->window ||
        file->figures.steps != row->steps) {
        free(file->figures.text);
        file->figures.window = row->window;
        file->figures.steps = row->steps;
        file->figures.text = figures_text(row);
    }
    if (file->figures.text == NULL) {
        file->error = ENOMEM;
        return;
    }
    char head[160];
    snprintf(head, sizeof head,
             "{\"stream\": \"%s\", \"line\": %" PRIu64 ", \"step\": %" PRId64 ", \"ended_at\": %" PRId64
             ".%06" PRId64 ", ",
             row->stream == WRAP_STDOUT ? "stdout" : "stderr", row->line, row->step, row->ended_at_ns / JM_S,
             row->ended_at_ns % JM_S / JM_US);
    add(file, head, file->figures.text + 1);
}

int wrap_step_file_close(struct wrap_step_file *file) {
    wrap_step_file_flush(file);
    while (file->unwritten.count > 0 &&
           poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, LAST_WAIT_MS) > 0) {
        wrap_step_file_flush(file);
    }
    if (file->error == 0 && file->unwritten.count > 0) {
        file->error = EAGAIN;
    }
    if (close(file->fd) != 0 && file->error == 0) {
        file->error = errno;
    }
    free(file->figures.text);
    jm_array_free(&file->unwritten);
    return file->error;
}
