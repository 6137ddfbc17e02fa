/* We may not signal a process of root's, and may be killed ourselves. What ends powermetrics in every case is
 * its next write to a pipe that nobody reads, so no other process may hold that pipe. */
#include "meters/powermetrics_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"

static const int64_t LONGEST_END_NS = 3 * JM_S;

/* For a forked child to close; 0 is a free place. */
static atomic_int open_outputs[64];

static void close_outputs_in_child(void) {
    for (size_t i = 0; i < JM_COUNT_OF(open_outputs); i++) {
        const int output = atomic_exchange(&open_outputs[i], 0);
        if (output != 0) {
            close(output);
        }
    }
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, close_outputs_in_child);
}

static void replace_open_output(int old, int new) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    for (size_t i = 0; i < JM_COUNT_OF(open_outputs); i++) {
        if (atomic_compare_exchange_strong(&open_outputs[i], &(int){old}, new)) {
            return;
        }
    }
}

bool jm_find_system_program(const char *name, char path[PATH_MAX]) {
    const char *folder = getenv("PATH");
    for (folder = folder != NULL ? folder : "/usr/bin"; *folder != '\0';) {
        const int length = (int)strcspn(folder, ":");
        struct stat file;
        if (*folder == '/' && jm_format_text(path, PATH_MAX, "%.*s/%s", length, folder, name) &&
            stat(path, &file) == 0 && S_ISREG(file.st_mode) && (file.st_mode & 0111) != 0) {
            return true;
        }
        folder += length + (folder[length] == ':');
    }
    return false;
}

/* Clear of the standard streams' numbers, which a host program may have closed. */
static bool open_pipe(int ends[2]) {
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    for (int i = 0; i < 2; i++) {
        const int first = ends[i];
        ends[i] = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(first);
    }
    return ends[0] >= 0 && ends[1] >= 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
}

static void close_if_open(int descriptor) {
    if (descriptor >= 0) {
        close(descriptor);
    }
}

/* In a group of its own, so that it measures on after Ctrl-C; in our session, where sudo knows the password
 * was given. Returns 0 or an errno. */
static int spawn(pid_t *pid, char *const *argv, int output, int errors) {
    posix_spawn_file_actions_t streams;
    posix_spawnattr_t attributes;
    sigset_t none, enders;
    sigemptyset(&none);
    sigemptyset(&enders);
    sigaddset(&enders, SIGPIPE);
    sigaddset(&enders, SIGTERM);
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&streams, errors, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &enders);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int error = posix_spawn(pid, argv[0], &streams, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&streams);
    return error;
}

bool jm_powermetrics_start(struct jm_powermetrics_process *process, const char *path) {
    char sudo[PATH_MAX], period[16];
    jm_format_text(period, sizeof period, "%d", JM_POWERMETRICS_PERIOD_MS);
    *process = (struct jm_powermetrics_process){.is_under_sudo = geteuid() != 0};
    if (process->is_under_sudo && !jm_find_system_program("sudo", sudo)) {
        jm_copy_text(process->complaint, sizeof process->complaint,
                     "it needs root, and there is no sudo on PATH");
        return false;
    }
    /* -b 1 writes each line at once, so that a sample's arrival dates it. */
    char *const argv[] = {sudo, "-n",    (char *)path, "--samplers", "cpu_power,gpu_power",
                          "-f", "plist", "-i",         period,       "-b",
                          "1",  NULL};
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    const int error =
        open_pipe(output) && open_pipe(errors)
            ? spawn(&process->pid, process->is_under_sudo ? argv : argv + 2, output[1], errors[1])
            : errno;
    close_if_open(output[1]);
    close_if_open(errors[1]);
    if (error != 0) {
        close_if_open(output[0]);
        close_if_open(errors[0]);
        jm_copy_text(process->complaint, sizeof process->complaint, strerror(error));
        return false;
    }
    process->output = output[0];
    process->errors = errors[0];
    replace_open_output(0, process->output);
    return true;
}

static void take_errors(struct jm_powermetrics_process *process) {
    char text[1024];
    const ssize_t length = process->errors >= 0 ? read(process->errors, text, sizeof text - 1) : -1;
    if (length == 0) {
        close(process->errors);
        process->errors = -1;
    }
    const size_t used = strlen(process->complaint);
    text[length > 0 ? length : 0] = '\0';
    jm_copy_text(process->complaint + used, sizeof process->complaint - used, text);
}

ssize_t jm_powermetrics_read(struct jm_powermetrics_process *process, char *bytes, size_t room,
                             int64_t until_ns) {
    struct pollfd sources[] = {{.fd = process->output, .events = POLLIN},
                               {.fd = process->errors, .events = POLLIN}};
    poll(sources, JM_COUNT_OF(sources), (int)(jm_max_ns(until_ns - jm_now_ns(), 0) / JM_MS) + 1);
    const ssize_t length = read(process->output, bytes, room);
    const bool has_ended = length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR);
    if (sources[1].revents != 0 || has_ended) {
        take_errors(process);
    }
    if (has_ended) {
        process->complaint[strcspn(process->complaint, "\r\n")] = '\0';
        jm_make_printable(process->complaint);
    }
    return has_ended ? -1 : length > 0 ? length : 0;
}

/* False too if the host program has reaped it, and its number may be another's. */
static bool is_running(pid_t pid) {
    return waitpid(pid, NULL, WNOHANG) == 0;
}

void jm_powermetrics_stop(struct jm_powermetrics_process *process) {
    replace_open_output(process->output, 0);
    close(process->output);
    close_if_open(process->errors);
    if (!is_running(process->pid)) {
        return;
    }
    kill(process->pid, SIGTERM);
    const int64_t limit_ns = jm_now_ns() + LONGEST_END_NS;
    while (is_running(process->pid) && jm_now_ns() < limit_ns) {
        jm_sleep_until(jm_now_ns() + 2 * JM_MS);
    }
}

/* "sudo: a password is required", "Sorry, user ann is not allowed to execute ..." */
bool jm_powermetrics_was_refused(const struct jm_powermetrics_process *process) {
    return process->is_under_sudo &&
           (strstr(process->complaint, "sudo") != NULL || jm_starts_with(process->complaint, "Sorry"));
}
