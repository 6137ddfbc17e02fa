/* Small files. Each function gives false and sets errno on failure, and leaks no descriptor to a child. */
#ifndef JM_PLATFORM_FILES_H
#define JM_PLATFORM_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads a file and ends it with a NUL. length may be NULL. A file that does not fit gives EFBIG, and text
 * then holds its start. */
bool jm_read_file(const char *path, char *text, size_t size, size_t *length);

/* Reads a one-line file, as in /sys, without the white space at its ends. */
bool jm_read_line(const char *path, char *text, size_t size);

/* Reads a file that holds one whole number. Other content gives EINVAL. */
bool jm_read_unsigned(const char *path, uint64_t *value);

/* Makes the folder, and those above it, for this user only. */
bool jm_make_folders(const char *path);

/* The same for the folder that is to hold a file. */
bool jm_make_parent_folders(const char *file_path);

bool jm_write_all(int descriptor, const void *bytes, size_t length);

/* Replaces a file so that readers see all of the old content or all of the new. Its folder must exist. */
bool jm_write_file_atomically(const char *path, const void *bytes, size_t length);

#endif
