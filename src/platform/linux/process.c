#include "platform/process.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc takes this signal over with the first thread, and sigaction() will not touch it. What we inherited
 * is kept in the kernel's own layout, which need not be known. */
#define GLIBC_SETXID_SIGNAL 33
static long inherited_setxid[8];

void jm_adopt_orphans(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void jm_rename_process(const char *name) {
    prctl(PR_SET_NAME, name);
}

void jm_forbid_core_dump(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* A core_pattern that is a pipe disregards the limit. */
    prctl(PR_SET_DUMPABLE, 0);
}

static void exchange_setxid_action(const long *action, long *previous) {
    syscall(SYS_rt_sigaction, GLIBC_SETXID_SIGNAL, action, previous, (size_t)NSIG / 8);
}

void jm_note_private_signals(void) {
    exchange_setxid_action(NULL, inherited_setxid);
}

void jm_restore_private_signals(void) {
    exchange_setxid_action(inherited_setxid, NULL);
}

/* Linux keeps them by itself. */
void jm_keep_blocked_signals(void) {
}

bool jm_take_blocked_signal(int number, int64_t wait_ns, pid_t *sender) {
    sigset_t one;
    siginfo_t info;
    sigemptyset(&one);
    sigaddset(&one, number);
    if (sigtimedwait(&one, &info, &(struct timespec){.tv_nsec = wait_ns}) != number) {
        return false;
    }
    *sender = info.si_pid;
    return true;
}

/* After vfork, libc's wrappers would change the ids of the parent's threads. */
bool jm_become_user(uid_t user, gid_t group, const gid_t *groups, size_t group_count) {
    return syscall(SYS_setgroups, group_count, groups) == 0 &&
           syscall(SYS_setresgid, group, group, group) == 0 && syscall(SYS_setresuid, user, user, user) == 0;
}

void jm_end_with_parent(void) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

int jm_open_for_owner(const char *path) {
    return open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

bool jm_change_owner(int descriptor, uid_t user, gid_t group) {
    return fchownat(descriptor, "", user, group, AT_EMPTY_PATH) == 0;
}
