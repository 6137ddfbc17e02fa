#include "cli/json_file.h"

#include <errno.h>
#include <string.h>

#include "cli/console.h"

static size_t next_byte(void *buffer, size_t size, void *context) {
    struct cli_json_file *file = context;
    (void)size;
    /* One at a time, so that the parser takes nothing of the next value. */
    const int byte = getc_unlocked(file->stream);
    file->line += byte == '\n';
    *(char *)buffer = (char)byte;
    return byte != EOF;
}

/* Past white space and byte order marks. Returns the next byte, or EOF. */
static int peek(struct cli_json_file *file) {
    int byte = 0;
    while ((byte = getc_unlocked(file->stream)) > 0 && strchr(" \t\r\n\xef\xbb\xbf", byte) != NULL) {
        file->line += byte == '\n';
    }
    return ungetc(byte, file->stream);
}

static bool read_value(struct cli_json_file *file, json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!file->take(file->context, json_array_get(value, i))) {
            return false;
        }
    }
    return json_is_array(value) || file->take(file->context, value);
}

static bool read_values(struct cli_json_file *file) {
    for (int byte = 0; (byte = peek(file)) != EOF;) {
        if (byte == 0xff || byte == 0xfe || byte == 0) {
            return cli_refuse("%s is UTF-16 or binary; save it as UTF-8", file->path);
        }
        file->value_line = file->line;
        json_error_t error;
        json_t *value =
            json_load_callback(next_byte, file, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
        if (value == NULL && feof(file->stream) && file->may_end_in_a_row && file->line == file->value_line) {
            cli_say("warning: %s ends inside a row, on line %zu, which is left out", file->path, file->line);
            return true;
        }
        if (value == NULL) {
            return cli_refuse("%s, line %zu: not JSON (%s); give files that %s wrote", file->path,
                              file->value_line + (size_t)(error.line > 0 ? error.line - 1 : 0), error.text,
                              file->writers);
        }
        const bool understood = read_value(file, value);
        json_decref(value);
        if (!understood) {
            return false;
        }
    }
    return !ferror(file->stream) || cli_refuse("cannot read %s: %s", file->path, strerror(errno));
}

bool cli_json_file_read(struct cli_json_file *file) {
    file->line = 1;
    file->stream = fopen(file->path, "re");
    if (file->stream == NULL) {
        return cli_refuse("cannot read %s: %s", file->path, strerror(errno));
    }
    const bool is_read = read_values(file);
    fclose(file->stream);
    return is_read;
}
