#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "cli/console.h"
#include "platform/process.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

static sigset_t inherited_mask, inherited_ignored, changed;
static int events_out = -1;
/* A handler and a pipe, not a signalfd: that would need the driver's own threads to block every signal. */
static atomic_int events_in = -1;

static void set_plain_action(int number, void (*action)(int)) {
    sigaction(number, &(struct sigaction){.sa_handler = action}, NULL);
}

static void unblock(int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

void cli_signals_start(void) {
    pthread_sigmask(SIG_SETMASK, NULL, &inherited_mask);
    sigemptyset(&inherited_ignored);
    sigemptyset(&changed);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN) {
            sigaddset(&inherited_ignored, number);
        }
    }
    jm_note_private_signals();
    sigaddset(&changed, SIGPIPE);
    sigaddset(&changed, SIGXFSZ);
    set_plain_action(SIGPIPE, SIG_IGN);
    set_plain_action(SIGXFSZ, SIG_IGN);
}

static void post_event(int number, siginfo_t *info, void *context) {
    (void)context;
    const int saved = errno;
    const struct cli_signal event = {number, info->si_pid};
    /* A full pipe already wakes the reader. */
    (void)!write(events_in, &event, sizeof event);
    errno = saved;
}

bool cli_signals_catch(const int *numbers, size_t count) {
    if (events_out < 0) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
            return cli_refuse("cannot make a pipe: %s", strerror(errno));
        }
        events_out = ends[0];
        events_in = ends[1];
    }
    for (size_t i = 0; i < count; i++) {
        const struct sigaction action = {.sa_sigaction = post_event, .sa_flags = SA_SIGINFO | SA_RESTART};
        sigaddset(&changed, numbers[i]);
        sigaction(numbers[i], &action, NULL);
        unblock(numbers[i]);
    }
    return true;
}

int cli_signals_descriptor(void) {
    return events_out;
}

bool cli_signals_next(struct cli_signal *event) {
    return read(events_out, event, sizeof *event) == (ssize_t)sizeof *event;
}

bool cli_signal_was_ignored(int number) {
    return sigismember(&inherited_ignored, number) == 1;
}

bool cli_signal_asks_to_end(int number) {
    return (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM) &&
           !cli_signal_was_ignored(number);
}

void cli_signals_restore(void) {
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&changed, number) == 1) {
            set_plain_action(number, cli_signal_was_ignored(number) ? SIG_IGN : SIG_DFL);
        }
    }
    jm_restore_private_signals();
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

void cli_signals_suspend(void) {
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}

void cli_die_by(int number) {
    /* Our core could overwrite the command's. */
    jm_forbid_core_dump();
    set_plain_action(number, SIG_DFL);
    unblock(number);
    raise(number);
    /* A container's first process cannot die by its own signal. */
    _exit(128 + number);
}

void cli_exit(int status) {
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check();
#endif
    _exit(status);
}
