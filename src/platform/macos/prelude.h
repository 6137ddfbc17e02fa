/* The build puts this before every source: the calls of Linux's libc that shared code uses. */
#ifndef JM_PLATFORM_MACOS_PRELUDE_H
#define JM_PLATFORM_MACOS_PRELUDE_H

#include <crt_externs.h>
#include <grp.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>
#include <xlocale.h>

/* A library may not name the variable itself. */
#define environ (*_NSGetEnviron())

/* Deprecated, and a fork() since macOS 12. */
#define vfork fork

/* It lists groups as int. */
#define getgrouplist(name, group, groups, count) getgrouplist(name, (int)(group), (int *)(groups), count)

#define pipe2 jm_macos_pipe2
int pipe2(int ends[2], int flags);

#endif
