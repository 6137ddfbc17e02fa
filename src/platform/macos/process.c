#include "platform/process.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

static volatile sig_atomic_t has_come[NSIG], senders[NSIG];

/* Orphans always go to launchd. */
void jm_adopt_orphans(void) {
}

void jm_rename_process(const char *name) {
    setprogname(name);
}

void jm_forbid_core_dump(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

/* libSystem keeps no signal to itself. */
void jm_note_private_signals(void) {
}

void jm_restore_private_signals(void) {
}

static void note_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    senders[number] = info->si_pid;
    has_come[number] = 1;
}

/* There is no sigtimedwait(), and an ignored signal is dropped even while it is blocked. */
void jm_keep_blocked_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, &(struct sigaction){.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO}, NULL);
    }
}

bool jm_take_blocked_signal(int number, int64_t wait_ns, pid_t *sender) {
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, number);
    has_come[number] = 0;
    pselect(0, NULL, NULL, NULL, &(struct timespec){.tv_nsec = wait_ns}, &others);
    *sender = senders[number];
    return has_come[number];
}

bool jm_become_user(uid_t user, gid_t group, const gid_t *groups, size_t group_count) {
    return setgroups(group_count < NGROUPS_MAX ? (int)group_count : NGROUPS_MAX, groups) == 0 &&
           setgid(group) == 0 && setuid(user) == 0;
}

/* A child is not told when its parent ends. */
void jm_end_with_parent(void) {
}

int jm_open_for_owner(const char *path) {
    return open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

bool jm_change_owner(int descriptor, uid_t user, gid_t group) {
    return fchown(descriptor, user, group) == 0;
}
