#include "meters/linux/environment.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "platform/files.h"
#include "platform/paths.h"

enum { MOST_BYTES = 1 << 18 };

bool jm_process_variable(int32_t pid, const char *name, char *value, size_t size) {
    char path[PATH_MAX];
    char *text = malloc(MOST_BYTES);
    size_t length = 0;
    if (text != NULL && jm_format_text(path, sizeof path, "%s/%d/environ", jm_procfs_root(), pid)) {
        (void)jm_read_file(path, text, MOST_BYTES, &length); /* the start of a longer one will do */
    }
    value[0] = '\0';
    for (size_t at = 0; at < length && value[0] == '\0'; at += strlen(text + at) + 1) {
        if (jm_starts_with(text + at, name) && text[at + strlen(name)] == '=') {
            jm_copy_text(value, size, text + at + strlen(name) + 1);
        }
    }
    free(text);
    return value[0] != '\0';
}
