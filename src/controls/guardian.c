#include "controls/guardian.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/witness.h"
#include "platform/files.h"

/* Without persistence mode, starting the driver takes seconds for each card. */
#define READY_TIMEOUT_MS 60000
#define EXIT_TIMEOUT_MS 2000

/* Its first and only message: this word, or why it cannot work. */
static const char READY[] = "ready";

static int command_end = -1;

/* A fork that kept our end open would hide our death. */
static void close_command_end(void) {
    if (command_end >= 0) {
        close(command_end);
        command_end = -1;
    }
}

static void close_all_but(int kept) {
    DIR *listing = opendir("/proc/self/fd");
    if (listing == NULL) {
        for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; descriptor++) {
            if (descriptor != kept) {
                close(descriptor);
            }
        }
        return;
    }
    for (const struct dirent *entry = NULL; (entry = readdir(listing)) != NULL;) {
        uint64_t number = 0;
        if (jm_parse_unsigned(entry->d_name, &number) && number > STDERR_FILENO && (int)number != kept &&
            (int)number != dirfd(listing)) {
            close((int)number);
        }
    }
    closedir(listing);
}

/* stderr stays, for the news of a card that could not be restored. */
static void let_go_of_streams(int socket) {
    close_all_but(socket);
    const int nowhere = open("/dev/null", O_RDWR);
    dup2(nowhere, STDIN_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    close(nowhere);
}

static void avoid_oom_killer(void) {
    const int descriptor = open("/proc/self/oom_score_adj", O_WRONLY);
    if (descriptor >= 0) {
        jm_write_all(descriptor, "-1000", 5);
        close(descriptor);
    }
}

union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* The descriptors that arrive stay open until we exit. */
static void await_end_of_command(int socket) {
    ssize_t length = 0;
    do {
        char byte = 0;
        union descriptor_message room;
        struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                                 .msg_iovlen = 1,
                                 .msg_control = &room,
                                 .msg_controllen = sizeof room};
        length = recvmsg(socket, &message, 0);
    } while (length > 0 || (length < 0 && errno == EINTR));
}

static _Noreturn void stand_guard(struct undo_list *list, int socket, char **process_argv) {
    let_go_of_streams(socket);
    avoid_oom_killer();
    cli_take_another_name(process_argv, "jm-guardian");
    struct jm_nvml *nvml = driver_open();
    const char *word = nvml != NULL ? READY : jm_last_error();
    send(socket, word, strlen(word), MSG_NOSIGNAL);
    if (nvml != NULL) {
        await_end_of_command(socket);
        if (list->reported) {
            close(STDERR_FILENO);
        }
        undo_all(list, nvml);
    }
    _exit(0);
}

/* Forks twice, so that a kill of the command's whole tree misses the guardian too. */
static bool fork_guardian(struct undo_list *list, int socket, char **process_argv) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t pid = fork();
    if (pid == 0) {
        if (setsid() >= 0 && fork() == 0) {
            stand_guard(list, socket, process_argv);
        }
        _exit(0);
    }
    const int error = errno;
    if (pid > 0) {
        waitpid(pid, NULL, 0);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return pid > 0;
}

static bool refuse_start(const char *reason) {
    return cli_refuse(
        "no GPU setting was changed, since the process that would restore them does not start: %s", reason);
}

bool guardian_start(struct guardian *guardian, char **process_argv) {
    void *shared =
        mmap(NULL, sizeof *guardian->list, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    *guardian = (struct guardian){.list = shared != MAP_FAILED ? shared : NULL, .socket = -1};
    if (guardian->list == NULL || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return refuse_start(strerror(errno));
    }
    guardian->socket = command_end = ends[0];
    errno = pthread_atfork(NULL, NULL, close_command_end);
    const bool started =
        (errno == 0 && fork_guardian(guardian->list, ends[1], process_argv)) || refuse_start(strerror(errno));
    close(ends[1]);
    return started;
}

static bool has_news(const struct guardian *guardian, int timeout_ms) {
    int ready = 0;
    do {
        ready = poll(&(struct pollfd){.fd = guardian->socket, .events = POLLIN}, 1, timeout_ms);
    } while (ready < 0 && errno == EINTR);
    return ready == 1;
}

bool guardian_await_ready(const struct guardian *guardian) {
    char word[512] = "";
    if (!has_news(guardian, READY_TIMEOUT_MS)) {
        return refuse_start("the driver does not answer it; check that nvidia-smi works");
    }
    if (recv(guardian->socket, word, sizeof word - 1, 0) <= 0) {
        return refuse_start("it ended early; check the limit on processes (ulimit -u)");
    }
    return strcmp(word, READY) == 0 || refuse_start(word);
}

static bool refuse_unguarded(void) {
    return cli_refuse(
        "jm-guardian, which restores the GPUs after a kill, has itself been killed; start again");
}

bool guardian_check(const struct guardian *guardian) {
    return !has_news(guardian, 0) || refuse_unguarded();
}

bool guardian_hold(const struct guardian *guardian, int descriptor) {
    char byte = 0;
    union descriptor_message room = {.bytes = {0}};
    room.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(room.bytes + CMSG_LEN(0), &descriptor, sizeof descriptor);
    const struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                                   .msg_iovlen = 1,
                                   .msg_control = &room,
                                   .msg_controllen = sizeof room};
    return sendmsg(guardian->socket, &message, MSG_NOSIGNAL) == 1 || refuse_unguarded();
}

void guardian_dismiss(struct guardian *guardian) {
    if (guardian->socket >= 0) {
        shutdown(guardian->socket, SHUT_WR);
        has_news(guardian, EXIT_TIMEOUT_MS);
        close_command_end();
    }
    if (guardian->list != NULL) {
        munmap(guardian->list, sizeof *guardian->list);
    }
    *guardian = (struct guardian){.socket = -1};
}
