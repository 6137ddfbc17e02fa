#include "wrap/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/error.h"

#define PIPE_BYTES (1 << 20)

static bool open_pipe(struct wrap_channel *channel) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    channel->source = ends[0];
    channel->job_end = ends[1];
#ifdef F_SETPIPE_SZ
    fcntl(channel->source, F_SETPIPE_SZ, PIPE_BYTES); /* only for speed */
#endif
    return true;
}

static bool open_pty(struct wrap_channel *channel) {
    char name[64];
    channel->source = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (channel->source < 0 || grantpt(channel->source) != 0 || unlockpt(channel->source) != 0 ||
        ptsname_r(channel->source, name, sizeof name) != 0) {
        return false;
    }
    channel->job_end = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct termios modes;
    if (channel->job_end < 0 ||
        tcgetattr(channel->sink_is_terminal ? channel->sink : channel->job_end, &modes) != 0) {
        return false;
    }
    modes.c_oflag &= ~(tcflag_t)OPOST; /* a real terminal adds its own '\r'; a file must get none */
    struct winsize size = {.ws_row = 24, .ws_col = 80};
    ioctl(channel->sink, TIOCGWINSZ, &size);
    return tcsetattr(channel->job_end, TCSANOW, &modes) == 0 &&
           ioctl(channel->source, TIOCSWINSZ, &size) == 0;
}

void wrap_close_end(int *end) {
    if (*end >= 0) {
        close(*end);
    }
    *end = -1;
}

static jm_status open_channel(struct wrap_channel *channel, bool always_pty) {
    if ((always_pty || channel->sink_is_terminal) && !open_pty(channel)) {
        const int reason = errno;
        wrap_close_end(&channel->source);
        wrap_close_end(&channel->job_end);
        if (always_pty) {
            return jm_fail(JM_IO, "cannot open a pseudo-terminal: %s; leave out --pty", strerror(reason));
        }
    }
    if ((channel->source < 0 && !open_pipe(channel)) || fcntl(channel->source, F_SETFL, O_NONBLOCK) != 0) {
        return jm_fail(JM_IO, "cannot make a pipe: %s", strerror(errno));
    }
    return JM_OK;
}

static bool outputs_are_one(void) {
    struct stat out;
    struct stat err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
           out.st_ino == err.st_ino && (!S_ISCHR(out.st_mode) || isatty(STDOUT_FILENO));
}

jm_status wrap_channels_open(struct wrap_channel channels[WRAP_STREAMS], bool always_pty) {
    for (int i = 0; i < WRAP_STREAMS; i++) {
        const int sink = i == WRAP_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
        channels[i] = (struct wrap_channel){
            .source = -1, .job_end = -1, .sink = sink, .sink_is_terminal = isatty(sink)};
    }
    const jm_status status = open_channel(&channels[WRAP_STDOUT], always_pty);
    if (status == JM_OK && outputs_are_one()) {
        channels[WRAP_STDERR].ended = true;
        channels[WRAP_STDERR].job_end = fcntl(channels[WRAP_STDOUT].job_end, F_DUPFD_CLOEXEC, 3);
        return channels[WRAP_STDERR].job_end >= 0 ? JM_OK
                                                  : jm_fail(JM_IO, "cannot make a pipe: %s", strerror(errno));
    }
    return status == JM_OK ? open_channel(&channels[WRAP_STDERR], always_pty) : status;
}

void wrap_channels_close_job_ends(struct wrap_channel channels[WRAP_STREAMS]) {
    for (int i = 0; i < WRAP_STREAMS; i++) {
        wrap_close_end(&channels[i].job_end);
    }
}

void wrap_channels_resize(const struct wrap_channel channels[WRAP_STREAMS]) {
    bool changed = false;
    for (int i = 0; i < WRAP_STREAMS; i++) {
        struct winsize real;
        struct winsize shown;
        if (channels[i].sink_is_terminal && ioctl(channels[i].sink, TIOCGWINSZ, &real) == 0 &&
            ioctl(channels[i].source, TIOCGWINSZ, &shown) == 0 && memcmp(&real, &shown, sizeof real) != 0) {
            changed |= ioctl(channels[i].source, TIOCSWINSZ, &real) == 0;
        }
    }
    if (changed) {
        kill(0, SIGWINCH); /* the job had the terminal's own signal before its size was right */
    }
}

size_t wrap_channel_columns(const struct wrap_channel *channel) {
    struct winsize size;
    return channel->sink_is_terminal && ioctl(channel->sink, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void wrap_channel_write(struct wrap_channel *channel, const char *bytes, size_t length) {
    while (length > 0 && channel->sink_error == 0) {
        const ssize_t written = write(channel->sink, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = channel->sink, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            channel->sink_error = errno;
        }
    }
}

/* Runs after a fork of a threaded process, so it makes system calls only. */
_Noreturn static void copy_until_closed(struct wrap_channel *channel) {
    const int kept[] = {channel->source, channel->sink};
    for (int fd = 0; fd < 1024; fd++) {
        if (fd != kept[0] && fd != kept[1]) {
            close(fd);
        }
    }
    sigset_t none;
    sigemptyset(&none);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_IGN);
    fcntl(channel->source, F_SETFL, 0);
    for (;;) {
        char bytes[16384];
        const ssize_t got = read(channel->source, bytes, sizeof bytes);
        if (got > 0) {
            wrap_channel_write(channel, bytes, (size_t)got);
        } else if (got == 0 || errno != EINTR) {
            _exit(0);
        }
    }
}

void wrap_channels_close(struct wrap_channel channels[WRAP_STREAMS]) {
    wrap_channels_close_job_ends(channels);
    for (int i = 0; i < WRAP_STREAMS; i++) {
        if (channels[i].outlives_job && fork() == 0) {
            copy_until_closed(&channels[i]);
        }
        wrap_close_end(&channels[i].source);
    }
}
