/* The build puts this before every source: the POSIX calls that shared code uses and Windows lacks, or has
 * with another meaning. It keeps <windows.h> and its macros out. */
#ifndef JM_PLATFORM_WINDOWS_PRELUDE_H
#define JM_PLATFORM_WINDOWS_PRELUDE_H

/* First, so that the names below do not rename their declarations. */
#include <direct.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#undef PATH_MAX
#define PATH_MAX 4096
#define EDQUOT ENOSPC

/* Every open() of ours has O_CLOEXEC, and none wants its line ends changed. */
#define O_CLOEXEC (_O_NOINHERIT | _O_BINARY)
#define O_NOCTTY 0
#define O_NONBLOCK 0

enum { LOCK_EX = 2, LOCK_NB = 4, LOCK_UN = 8 };
int flock(int descriptor, int operation);

/* 0 with an administrator's rights, else 1. */
int geteuid(void);

/* These treat a link as what it points to, and every file as the caller's. */
int lstat(const char *path, struct stat *status);
ssize_t readlink(const char *path, char *target, size_t size);
char *realpath(const char *path, char *resolved);

/* Unlike POSIX's, it moves the file's position. */
ssize_t pread(int descriptor, void *bytes, size_t length, off_t offset);

#define fopen jm_windows_fopen
FILE *fopen(const char *path, const char *mode);
#define gethostname jm_windows_gethostname
int gethostname(char *name, size_t size);
#define mkdir jm_windows_mkdir
int mkdir(const char *path, unsigned mode);
#define rename jm_windows_rename
int rename(const char *from, const char *to);
#define strsignal(number) "unknown"
#define setenv(name, value, replaces) _putenv_s(name, value)
#define getc_unlocked getc
#define getppid() 0 /* a process has no lasting parent */

/* Only the "C" locale can be asked for. */
typedef int locale_t;
#define newlocale(mask, name, base) 1
#define freelocale(locale) ((void)(locale))
double strtod_l(const char *text, char **end, locale_t locale);

#endif
