/* The texts that compare takes: lists, command lines and {VAR}. Results are new; NULL comes with a message.
 */
#ifndef JM_CLI_COMPARE_WORDS_H
#define JM_CLI_COMPARE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* These two give an array that ends in NULL, in one block for free(). */

/* Splits at commas; \, is a comma within an item. */
char **compare_split_list(const char *text, size_t *count);

/* Splits as a shell does at blanks, quotes and backslashes, and expands nothing. *wants_shell is set if an
 * unquoted character would have meant something to a shell. */
char **compare_split_command(const char *text, bool *wants_shell);

bool compare_mentions(const char *text, const char *variable);

/* Replaces each {variable} with its value, in one pass. */
char *compare_substitute(const char *text, const char *const *variables, const char *const *values,
                         size_t count);

#endif
