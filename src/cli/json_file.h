/* Reads a file of JSON values, one after another: a result, JSON Lines, or an array of either. */
#ifndef JM_CLI_JSON_FILE_H
#define JM_CLI_JSON_FILE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct cli_json_file {
    const char *path;
    const char *writers; /* the flags that write such files, for messages */
    /* Gets each value, or each item of one that is an array. False, with a message, ends the reading. */
    bool (*take)(void *context, json_t *value);
    void *context;
    bool may_end_in_a_row; /* which is then left out, with a warning; `take` may set it */

    FILE *stream;
    size_t line, value_line;
};

/* False comes with a message. */
bool cli_json_file_read(struct cli_json_file *file);

#endif
