/* What POSIX leaves to each system about processes. Where a system has no way, a call does nothing. */
#ifndef JM_PLATFORM_PROCESS_H
#define JM_PLATFORM_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Descendants whose parent ends become this process's children. */
void jm_adopt_orphans(void);

/* The name that ps and pkill see. */
void jm_rename_process(const char *name);

void jm_forbid_core_dump(void);

/* Notes how the signals that libc keeps to itself were inherited. Call it before any thread exists. */
void jm_note_private_signals(void);

/* For a process of one thread that blocks every signal: the first lets them wait, and the second takes one,
 * waiting less than a second for it. */
void jm_keep_blocked_signals(void);
bool jm_take_blocked_signal(int number, int64_t wait_ns, pid_t *sender);

/* These three are safe between vfork and exec. A change of user undoes jm_end_with_parent(). */
void jm_restore_private_signals(void);
bool jm_become_user(uid_t user, gid_t group, const gid_t *groups, size_t group_count);
void jm_end_with_parent(void);

/* A descriptor for fstat() and jm_change_owner() only. It follows no link, and never waits. */
int jm_open_for_owner(const char *path);
bool jm_change_owner(int descriptor, uid_t user, gid_t group);

#endif
