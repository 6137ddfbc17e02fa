#include <share.h>

#include "base/text.h"
#include "platform/windows/win32.h"

enum { NEEDS_ELEVATION = 740 };

static int errno_of(DWORD error) {
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case NEEDS_ELEVATION:
        return EACCES;
    case ERROR_LOCK_VIOLATION:
        return EWOULDBLOCK;
    case ERROR_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    case ERROR_BAD_FORMAT:
    case ERROR_BAD_EXE_FORMAT:
    case ERROR_EXE_MACHINE_TYPE_MISMATCH:
        return ENOEXEC;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    default:
        return EIO;
    }
}

int jm_windows_fail(void) {
    errno = errno_of(GetLastError());
    return -1;
}

/* Locks here keep readers out too, so this one is on a byte that no file reaches. */
int flock(int descriptor, int operation) {
    OVERLAPPED place = {.OffsetHigh = INT32_MAX};
    const DWORD flags = LOCKFILE_EXCLUSIVE_LOCK | (operation & LOCK_NB ? LOCKFILE_FAIL_IMMEDIATELY : 0);
    const BOOL is_done = operation & LOCK_UN ? UnlockFileEx(jm_handle_of(descriptor), 0, 1, 0, &place)
                                             : LockFileEx(jm_handle_of(descriptor), flags, 0, 1, 0, &place);
    return is_done ? 0 : jm_windows_fail();
}

int geteuid(void) {
    HANDLE token = NULL;
    TOKEN_ELEVATION elevation = {0};
    DWORD size = 0;
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) {
        GetTokenInformation(token, TokenElevation, &elevation, sizeof elevation, &size);
        CloseHandle(token);
    }
    return elevation.TokenIsElevated ? 0 : 1;
}

int lstat(const char *path, struct stat *status) {
    const int outcome = stat(path, status);
    status->st_uid = (short)geteuid();
    return outcome;
}

ssize_t readlink(const char *path, char *target, size_t size) {
    (void)path;
    (void)target;
    (void)size;
    errno = EINVAL;
    return -1;
}

char *realpath(const char *path, char *resolved) {
    return access(path, F_OK) == 0 ? _fullpath(resolved, path, PATH_MAX) : NULL;
}

ssize_t pread(int descriptor, void *bytes, size_t length, off_t offset) {
    return lseek(descriptor, offset, SEEK_SET) == offset ? read(descriptor, bytes, (unsigned)length) : -1;
}

/* Bytes as they are, and never for a child. */
FILE *fopen(const char *path, const char *mode) {
    const char plain[] = {mode[0], 'b', 'N', strchr(mode, '+') != NULL ? '+' : '\0', '\0'};
    return _fsopen(path, plain, _SH_DENYNO);
}

/* Winsock's would have to be started first. */
int gethostname(char *name, size_t size) {
    DWORD room = (DWORD)size;
    return GetComputerNameExA(ComputerNameDnsHostname, name, &room) ? 0 : jm_windows_fail();
}

/* "C:", "/", "//server" and "//server/share" cannot be made, or even asked about. */
static bool is_root(const char *path) {
    const bool is_drive = path[0] != '\0' && strcmp(path + 1, ":") == 0;
    const bool is_share = jm_starts_with(path, "//") && strchr(path + 2, '/') == strrchr(path + 2, '/');
    return is_drive || is_share || strcmp(path, "/") == 0;
}

int mkdir(const char *path, unsigned mode) {
    (void)mode;
    return is_root(path) ? 0 : _mkdir(path);
}

int rename(const char *from, const char *to) {
    return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING) ? 0 : jm_windows_fail();
}

double strtod_l(const char *text, char **end, locale_t locale) {
    (void)locale;
    char local[400];
    jm_copy_text(local, sizeof local, text);
    local[strspn(local, "+-.0123456789eE")] = '\0';
    char *point = strchr(local, '.');
    if (point != NULL) {
        *point = localeconv()->decimal_point[0];
    }
    const double value = strtod(local, end);
    *end = (char *)text + (*end - local);
    return value;
}
