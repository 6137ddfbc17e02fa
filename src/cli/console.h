/* The standard streams. They are shared with the measured command, so each text leaves in one write. */
#ifndef JM_CLI_CONSOLE_H
#define JM_CLI_CONSOLE_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* Takes the numbers of closed standard streams, so that no file of ours gets one. A child finds them closed.
 */
void cli_console_start(void);

/* "joulemark: ..." on stderr, on one line whatever the arguments hold. */
void cli_say(const char *format, ...) JM_PRINTF(1, 2);

/* For `return cli_refuse("...")`. A macro, so that analysers see the result. */
#define cli_refuse(...) (cli_say(__VA_ARGS__), false)

/* Writes everything, also where the command left the descriptor non-blocking. False sets errno. */
bool cli_write(int descriptor, const char *bytes, size_t length);

/* The same to stdout, with a message on failure unless the reader has gone. */
bool cli_print(const char *bytes, size_t length);

struct cli_screen {
    size_t columns, rows; /* 0 where it is no terminal, or does not say */
};

struct cli_screen cli_screen_size(void);

/* For prose on stdout. */
size_t cli_text_width(void);

/* Tables may be wider. */
size_t cli_table_width(void);

/* Text gathered in memory. */
struct cli_draft {
    FILE *stream;
    char *text;
    size_t length;
};

/* Both are false, with a message, when memory is short. Closing makes text valid; the caller frees it. */
bool cli_draft_open(struct cli_draft *draft);
bool cli_draft_close(struct cli_draft *draft);

/* Closes the draft, prints it on stdout and frees it. */
bool cli_draft_print(struct cli_draft *draft);

/* The same, on stdout or stderr. */
bool cli_draft_show(struct cli_draft *draft, int descriptor);

#endif
