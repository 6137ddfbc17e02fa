#include <dlfcn.h>

#include "base/text.h"
#include "platform/windows/win32.h"

static _Thread_local char error[128];

static HMODULE load(const char *path, const char *name, DWORD where) {
    DWORD mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    const HMODULE library = LoadLibraryExA(path, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | where);
    const DWORD code = GetLastError();
    SetThreadErrorMode(mode, NULL);
    if (library == NULL && code != ERROR_MOD_NOT_FOUND) {
        jm_format_text(error, sizeof error, "/%s: Windows error %lu", name, code);
    }
    return library;
}

static HMODULE load_from(const char *folder, size_t length, const char *name) {
    char path[PATH_MAX];
    const bool is_absolute = length > 2 && (folder[1] == ':' || jm_starts_with(folder, "\\\\"));
    return is_absolute && jm_format_text(path, sizeof path, "%.*s\\%s", (int)length, folder, name) &&
                   access(path, F_OK) == 0
               ? load(path, name, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR)
               : NULL;
}

void *dlopen(const char *name, int flags) {
    (void)flags;
    jm_format_text(error, sizeof error, "%s was not found", name);
    HMODULE library = load(name, name, 0);
    const char *programs = getenv("ProgramW6432");
    char old[PATH_MAX];
    if (library == NULL && programs != NULL &&
        jm_format_text(old, sizeof old, "%s\\NVIDIA Corporation\\NVSMI", programs)) {
        library = load_from(old, strlen(old), name);
    }
    for (const char *folder = getenv("PATH"); library == NULL && folder != NULL && *folder != '\0';) {
        const size_t length = strcspn(folder, ";");
        library = load_from(folder, length, name);
        folder += length + (folder[length] == ';');
    }
    return library;
}

void *dlsym(void *library, const char *symbol) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ISO C has no other cast from a function */
    return (void *)(uintptr_t)GetProcAddress(library, symbol);
}

char *dlerror(void) {
    return error;
}
