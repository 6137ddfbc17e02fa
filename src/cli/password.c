#include "cli/password.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "controls/caller.h"
#include "meters/powermetrics_process.h"
#include "platform/clock.h"
#include "report/fields.h"

static const int64_t LONGEST_TRIAL_NS = 5 * JM_S;

/* sudo talks to the terminal itself. Our stdin and stdout are the measured command's. */
static bool succeeds(char *const *argv, bool is_quiet) {
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    for (int stream = STDIN_FILENO; stream <= (is_quiet ? STDERR_FILENO : STDOUT_FILENO); stream++) {
        posix_spawn_file_actions_addopen(&streams, stream, "/dev/null", O_RDWR, 0);
    }
    pid_t pid = 0;
    int status = 1;
    const bool has_started = posix_spawn(&pid, argv[0], &streams, NULL, argv, environ) == 0;
    while (has_started && waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    posix_spawn_file_actions_destroy(&streams);
    return status == 0;
}

/* Only a trial shows whether sudoers lets this one program through. */
static bool is_refused(const char *path) {
    struct jm_powermetrics_process trial;
    if (!jm_powermetrics_start(&trial, path)) {
        return false;
    }
    const int64_t limit_ns = jm_now_ns() + LONGEST_TRIAL_NS;
    ssize_t length = 0;
    for (char byte = 0; length == 0 && jm_now_ns() < limit_ns;) {
        length = jm_powermetrics_read(&trial, &byte, 1, limit_ns);
    }
    jm_powermetrics_stop(&trial);
    return length < 0 && jm_powermetrics_was_refused(&trial);
}

/* A question would stop a job that was started with &. */
static bool is_in_background(void) {
    const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool is_behind = terminal >= 0 && tcgetpgrp(terminal) != getpgrp();
    if (terminal >= 0) {
        close(terminal);
    }
    return is_behind;
}

void cli_ask_for_password(void) {
    char path[PATH_MAX], sudo[PATH_MAX];
    if (geteuid() != 0 && jm_find_system_program("powermetrics", path) &&
        jm_find_system_program("sudo", sudo) && !is_in_background() &&
        !succeeds((char *[]){sudo, "-n", "-v", NULL}, true) && is_refused(path)) {
        succeeds((char *[]){sudo, "-v", "-p", "joulemark: powermetrics needs root; password for %p: ", NULL},
                 false);
    }
}

bool cli_keep_from_root(const json_t *status, struct cli_child_setup *setup) {
    const json_t *first = json_array_get(json_object_get(status, "meters"), 0);
    return !jm_starts_with(report_text(first, "id"), "apple:") ||
           (controls_caller_find() && controls_caller_adopt(setup));
}
