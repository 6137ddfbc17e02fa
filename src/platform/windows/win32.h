/* <windows.h>, for this folder's files. */
#ifndef JM_PLATFORM_WINDOWS_WIN32_H
#define JM_PLATFORM_WINDOWS_WIN32_H

#define WIN32_LEAN_AND_MEAN
#include <io.h>
#include <stdbool.h>
#include <stdint.h>
#include <windows.h>

/* Sets errno from GetLastError(), and returns -1. */
int jm_windows_fail(void);

/* A timer that is not bound to the system's 15.6 ms tick, where there is such a one. NULL on failure. */
HANDLE jm_timer_new(void);
void jm_timer_set(HANDLE timer, int64_t after_ns);

static inline HANDLE jm_handle_of(int descriptor) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): Windows gives the handle as a number */
    return (HANDLE)_get_osfhandle(descriptor);
}

static inline int64_t jm_filetime_ticks(FILETIME time) {
    return (int64_t)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime);
}

/* Of every process that was ever in the job. */
bool jm_job_cpu_ns(HANDLE job, int64_t *used_ns);

#endif
