#include "cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/signals.h"
#include "cli/witness.h"
#include "platform/process.h"

void cli_children_prepare(char **process_argv) {
    jm_adopt_orphans();
    cli_witness_start(process_argv);
}

bool cli_children_catch_signals(void) {
    /* Also those that we inherited as ignored: so does the child, and it may handle them after all. */
    static const int caught[] = {SIGCHLD, SIGHUP,  SIGINT, SIGQUIT,  SIGTERM, SIGUSR1, SIGUSR2,
                                 SIGALRM, SIGXCPU, SIGURG, SIGWINCH, SIGTSTP, SIGCONT};
    return cli_signals_catch(caught, JM_COUNT_OF(caught));
}

/* This shares our memory, so it makes system calls and nothing else. */
static _Noreturn void become(const char *path, char **argv, const struct cli_child_setup *setup, int report) {
    for (int stream = 0; setup != NULL && stream < 3; stream++) {
        if (setup->streams[stream] >= 0) {
            dup2(setup->streams[stream], stream);
        }
    }
    if (setup != NULL && setup->last_step != NULL) {
        setup->last_step(setup);
    }
    if (setup != NULL && setup->ends_with_us) {
        jm_end_with_parent();
    }
    cli_signals_restore();
    execve(path, argv, setup != NULL && setup->environment != NULL ? setup->environment : environ);
    const int error = errno;
    (void)!write(report, &error, sizeof error);
    _exit(CLI_EXIT_NOT_FOUND);
}

/* fork() would copy the driver's mappings on the measured clock, and posix_spawn() can neither hand down an
 * ignored signal that we catch nor leave glibc's own two alone. */
static pid_t fork_and_become(const char *path, char **argv, const struct cli_child_setup *setup, int report) {
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    const pid_t pid = vfork();
    if (pid == 0) {
        become(path, argv, setup, report);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    return pid;
}

/* Returns 0 or an errno. */
static int start(struct cli_child *child, const char *path, char **argv,
                 const struct cli_child_setup *setup) {
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        return errno;
    }
    /* No handler of ours may run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    *child = (struct cli_child){.pid = fork_and_become(path, argv, setup, report[1])};
    int error = child->pid < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(report[1]);
    if (child->pid > 0 && read(report[0], &error, sizeof error) > 0) {
        waitpid(child->pid, NULL, 0);
    }
    close(report[0]);
    return error;
}

static int start_in_shell(struct cli_child *child, const struct cli_program *program,
                          const struct cli_child_setup *setup) {
    size_t count = 1;
    while (program->argv[count] != NULL) {
        count++;
    }
    char **argv = calloc(count + 2, sizeof *argv);
    if (argv == NULL) {
        return ENOMEM;
    }
    argv[0] = "sh";
    argv[1] = (char *)program->path;
    memcpy(argv + 2, program->argv + 1, (count - 1) * sizeof *argv);
    const int error = start(child, "/bin/sh", argv, setup);
    free(argv);
    return error;
}

int cli_child_spawn(struct cli_child *child, const struct cli_program *program,
                    const struct cli_child_setup *setup) {
    int error = start(child, program->path, program->argv, setup);
    if (error == ENOEXEC && cli_program_is_script(program)) {
        error = start_in_shell(child, program, setup);
    }
    return error == 0 ? 0 : cli_program_failed(program, error);
}

static void reap(struct cli_child *child) {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        const bool ended = WIFEXITED(status) || WIFSIGNALED(status);
        if (pid == child->pid) {
            child->ended = ended;
            child->stopped = WIFSTOPPED(status);
            child->wait_status = status;
        } else if (ended) {
            cli_witness_note_reaped(pid);
        }
    }
}

static void pass_on(struct cli_child *child, struct cli_signal event) {
    const bool shared = cli_witness_saw(event);
    if (!shared || getpgid(child->pid) != getpgrp()) {
        kill(child->pid, event.number);
    }
    if (event.number == SIGTSTP || event.number == SIGCONT) {
        child->stop_asked = event.number == SIGTSTP;
    }
}

bool cli_child_attend(struct cli_child *child) {
    struct cli_signal event;
    while (cli_signals_next(&event)) {
        reap(child);
        child->interrupted_by = cli_signal_asks_to_end(event.number) ? event.number : child->interrupted_by;
        if (event.number != SIGCHLD && !child->ended) {
            pass_on(child, event);
        }
    }
    /* The shell watches only us, and must not take the terminal before the child has put it in order. */
    if (child->stop_asked && child->stopped) {
        child->stop_asked = false;
        cli_signals_suspend();
    }
    return child->ended;
}

void cli_child_wait(struct cli_child *child) {
    while (!cli_child_attend(child)) {
        poll(&(struct pollfd){.fd = cli_signals_descriptor(), .events = POLLIN}, 1, -1);
    }
}

void cli_child_kill(const struct cli_child *child) {
    kill(child->pid, SIGKILL);
}

int cli_child_signal(const struct cli_child *child) {
    const int status = child->wait_status;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

double cli_children_cpu_s(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int cli_child_exit_code(const struct cli_child *child) {
    const int status = child->wait_status;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void cli_exit_like(const struct cli_child *child) {
    cli_witness_stop();
    if (WIFSIGNALED(child->wait_status)) {
        cli_die_by(WTERMSIG(child->wait_status));
    }
    cli_exit(WEXITSTATUS(child->wait_status));
}
