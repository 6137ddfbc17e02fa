/* Files that flags name: checked before the work starts, written after it. */
#ifndef JM_CLI_OUTFILE_H
#define JM_CLI_OUTFILE_H

#include <limits.h>

#include "cli/command.h"

struct cli_outfile {
    const char *flag;    /* NULL if it was not given */
    char path[PATH_MAX]; /* with %h and %r filled in; "-" is stdout */
};

/* False, with a message, if the flag names a path that cannot be written. Leaves an existing file as it is,
 * and makes none. */
bool cli_outfile_prepare(struct cli_outfile *file, const struct cli_args *args, const char *flag);

bool cli_outfile_is_stdout(const struct cli_outfile *file);

/* False, with a message, if writing the file would destroy the one at other_path, which `other` describes. */
bool cli_outfile_spares(const struct cli_outfile *file, const char *other_path, const char *other);

/* False, with a message, if two of the files are one. */
bool cli_outfiles_differ(const struct cli_outfile *const *files, size_t count);

/* Replaces the content; a failure keeps the old wherever it can. False comes with a message. */
bool cli_outfile_write(const struct cli_outfile *file, const char *bytes, size_t length);

/* Adds text to the end, after an empty line if there is something before it. */
bool cli_outfile_append(const struct cli_outfile *file, const char *bytes, size_t length);

#endif
