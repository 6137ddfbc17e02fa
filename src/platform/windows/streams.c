#include "platform/streams.h"

#include "platform/windows/win32.h"

void jm_streams_prepare(void) {
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        _setmode(descriptor, _O_BINARY);
    }
}

/* isatty() says yes to NUL too. */
bool jm_is_terminal(int descriptor) {
    DWORD mode = 0;
    return GetConsoleMode(jm_handle_of(descriptor), &mode) &&
           SetConsoleMode(jm_handle_of(descriptor), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void jm_terminal_size(int descriptor, size_t *columns, size_t *rows) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    const bool is_known = GetConsoleScreenBufferInfo(jm_handle_of(descriptor), &screen);
    *columns = is_known ? (size_t)(screen.srWindow.Right - screen.srWindow.Left + 1) : 0;
    *rows = is_known ? (size_t)(screen.srWindow.Bottom - screen.srWindow.Top + 1) : 0;
}

/* A console reads bytes in its own code page, which the measured command relies on. */
ssize_t jm_stream_write(int descriptor, const char *bytes, size_t length) {
    enum { MOST_AT_ONCE = 8192 };
    wchar_t wide[MOST_AT_ONCE];
    DWORD mode = 0, written = 0;
    int taken = length < MOST_AT_ONCE ? (int)length : MOST_AT_ONCE;
    while (taken > MOST_AT_ONCE - 4 && (size_t)taken < length && (bytes[taken] & 0xC0) == 0x80) {
        taken--;
    }
    const HANDLE stream = jm_handle_of(descriptor);
    const int count = GetConsoleMode(stream, &mode) ? MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS,
                                                                          bytes, taken, wide, MOST_AT_ONCE)
                                                    : 0;
    if (count > 0) {
        return WriteConsoleW(stream, wide, (DWORD)count, &written, NULL) ? taken : jm_windows_fail();
    }
    return WriteFile(stream, bytes, (DWORD)taken, &written, NULL) ? (ssize_t)written : jm_windows_fail();
}

static HANDLE open_to_look(const char *path) {
    return CreateFileA(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, OPEN_EXISTING,
                       0, NULL);
}

static bool identify(HANDLE file, BY_HANDLE_FILE_INFORMATION *identity) {
    return file != INVALID_HANDLE_VALUE && GetFileType(file) == FILE_TYPE_DISK &&
           GetFileInformationByHandle(file, identity);
}

/* stat() gives every file the inode 0. */
static bool leads_to(const char *path, HANDLE file) {
    BY_HANDLE_FILE_INFORMATION a, b;
    if (!identify(file, &a)) {
        return false;
    }
    const HANDLE found = open_to_look(path);
    const bool is_same = identify(found, &b) && a.dwVolumeSerialNumber == b.dwVolumeSerialNumber &&
                         a.nFileIndexHigh == b.nFileIndexHigh && a.nFileIndexLow == b.nFileIndexLow;
    CloseHandle(found);
    return is_same;
}

bool jm_writes_to(int descriptor, const char *path) {
    return leads_to(path, jm_handle_of(descriptor));
}

bool jm_is_same_file(const char *a, const char *b) {
    const HANDLE file = open_to_look(a);
    const bool is_same = leads_to(b, file);
    CloseHandle(file);
    return is_same;
}

/* A temporary file, which Windows keeps in memory. tmpfile() would want to write to the drive's root. */
FILE *jm_memory_stream_open(char **text, size_t *length) {
    char folder[MAX_PATH + 1], path[MAX_PATH];
    *text = NULL;
    *length = 0;
    if (GetTempPathA(sizeof folder, folder) == 0 || GetTempFileNameA(folder, "jm", 0, path) == 0) {
        return NULL;
    }
    const int descriptor = open(path, O_RDWR | O_CLOEXEC | _O_TEMPORARY | _O_SHORT_LIVED);
    FILE *stream = descriptor >= 0 ? fdopen(descriptor, "w+b") : NULL;
    if (stream == NULL && descriptor >= 0) {
        close(descriptor);
    }
    return stream;
}

bool jm_memory_stream_close(FILE *stream, char **text, size_t *length) {
    const long size = fflush(stream) == 0 && !ferror(stream) ? ftell(stream) : -1;
    *text = size >= 0 ? calloc((size_t)size + 1, 1) : NULL;
    rewind(stream);
    *length = *text != NULL ? fread(*text, 1, (size_t)size, stream) : 0;
    fclose(stream);
    return *text != NULL && *length == (size_t)size;
}
