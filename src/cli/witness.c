#include "cli/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "platform/process.h"

/* A scheduler signals a job's processes one by one. */
#define GRACE_NS (20 * JM_MS)
/* timeout(1) signals us and then the group, which the command sees as one signal. */
#define ECHO_NS (100 * JM_MS)
#define ANSWER_TIMEOUT_MS 2000

static pid_t witness_pid;
static int channel = -1;

static struct {
    pid_t sender;
    int64_t until_ns;
} last_shared[NSIG];

void cli_take_another_name(char **process_argv, const char *name) {
    const size_t room = strlen(process_argv[0]) + 1;
    for (char **word = process_argv; *word != NULL; word++) {
        memset(*word, 0, strlen(*word));
    }
    jm_copy_text(process_argv[0], room, name);
    jm_rename_process(name);
    jm_forbid_core_dump();
}

/* Its signals stay blocked, and so pending until it is asked. It ends when joulemark does. */
static _Noreturn void stand_by(int socket) {
    struct cli_signal asked;
    jm_keep_blocked_signals();
    while (recv(socket, &asked, sizeof asked, MSG_WAITALL) == (ssize_t)sizeof asked) {
        pid_t sender = 0;
        const bool saw = jm_take_blocked_signal(asked.number, GRACE_NS, &sender) && sender == asked.sender;
        send(socket, &saw, sizeof saw, MSG_NOSIGNAL);
    }
    _exit(0);
}

void cli_witness_start(char **process_argv) {
    int ends[2];
    if (channel >= 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) {
        return;
    }
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
            close(descriptor);
        }
        /* A signal by name that reached it too would look shared. */
        cli_take_another_name(process_argv, "jm-witness");
        stand_by(ends[1]);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return;
    }
    witness_pid = pid;
    channel = ends[0];
    fcntl(channel, F_SETFD, FD_CLOEXEC);
}

static bool ask(struct cli_signal event, bool *saw) {
    if (channel < 0 || send(channel, &event, sizeof event, MSG_NOSIGNAL) != (ssize_t)sizeof event) {
        return false;
    }
    int ready = 0;
    do {
        ready = poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, ANSWER_TIMEOUT_MS);
    } while (ready < 0 && errno == EINTR);
    return ready == 1 && recv(channel, saw, sizeof *saw, 0) == (ssize_t)sizeof *saw;
}

bool cli_witness_saw(struct cli_signal event) {
    const bool echo =
        event.sender == last_shared[event.number].sender && jm_now_ns() < last_shared[event.number].until_ns;
    bool saw = false;
    if (!ask(event, &saw)) {
        /* A late answer would be taken for the next question's. */
        cli_witness_stop();
        return event.sender == 0 && (event.number == SIGINT || event.number == SIGQUIT);
    }
    if (saw) {
        last_shared[event.number].sender = event.sender;
        last_shared[event.number].until_ns = jm_now_ns() + ECHO_NS;
    }
    return saw || echo;
}

void cli_witness_note_reaped(pid_t pid) {
    witness_pid = pid == witness_pid ? 0 : witness_pid;
}

void cli_witness_stop(void) {
    if (channel >= 0) {
        close(channel);
        channel = -1;
    }
    /* Asked first, since with SIGCHLD ignored a dead child's number is free at once. */
    if (witness_pid > 0 && waitpid(witness_pid, NULL, WNOHANG) == 0) {
        kill(witness_pid, SIGKILL);
        waitpid(witness_pid, NULL, 0);
    }
    witness_pid = 0;
}
