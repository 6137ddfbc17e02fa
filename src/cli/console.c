#include "cli/console.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/streams.h"

#define WIDEST_TEXT 100

void cli_console_start(void) {
    jm_streams_prepare();
}

void cli_say(const char *format, ...) {
    char line[4096] = "joulemark: ";
    const size_t lead = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + lead, sizeof line - lead, format, arguments);
    va_end(arguments);
    const size_t length = strlen(jm_make_printable(line));
    line[length] = '\n';
    cli_write(STDERR_FILENO, line, length + 1);
}

bool cli_write(int descriptor, const char *bytes, size_t length) {
    while (length > 0) {
        const ssize_t count = jm_stream_write(descriptor, bytes, length);
        if (count >= 0) {
            bytes += count;
            length -= (size_t)count;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool cli_print(const char *bytes, size_t length) {
    if (cli_write(STDOUT_FILENO, bytes, length)) {
        return true;
    }
    const int error = errno;
    if (error != EPIPE) {
        cli_say("cannot write to standard output: %s", strerror(error));
    }
    errno = error;
    return false;
}

struct cli_screen cli_screen_size(void) {
    struct cli_screen screen;
    jm_terminal_size(STDOUT_FILENO, &screen.columns, &screen.rows);
    return screen;
}

size_t cli_text_width(void) {
    const size_t columns = cli_screen_size().columns;
    return columns >= WIDEST_TEXT / 2 && columns <= WIDEST_TEXT ? columns - 1 : WIDEST_TEXT;
}

bool cli_draft_open(struct cli_draft *draft) {
    *draft = (struct cli_draft){0};
    draft->stream = jm_memory_stream_open(&draft->text, &draft->length);
    return draft->stream != NULL || cli_refuse("out of memory");
}

bool cli_draft_close(struct cli_draft *draft) {
    const bool is_whole = jm_memory_stream_close(draft->stream, &draft->text, &draft->length);
    draft->stream = NULL;
    return is_whole || cli_refuse("out of memory");
}

bool cli_draft_print(struct cli_draft *draft) {
    const bool printed = cli_draft_close(draft) && cli_print(draft->text, draft->length);
    const int error = errno;
    free(draft->text);
    errno = error;
    return printed;
}

size_t cli_table_width(void) {
    const size_t columns = cli_screen_size().columns;
    return columns > 0 ? columns - 1 : cli_text_width();
}

bool cli_draft_show(struct cli_draft *draft, int descriptor) {
    if (descriptor == STDOUT_FILENO) {
        return cli_draft_print(draft);
    }
    const bool is_shown = cli_draft_close(draft) && cli_write(descriptor, draft->text, draft->length);
    free(draft->text);
    return is_shown;
}
