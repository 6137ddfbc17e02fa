/* Writes the man page and the shells' completions from the tables that the parser reads. */
#ifndef JM_MANUAL_MANUAL_H
#define JM_MANUAL_MANUAL_H

#include "cli/commands.h"

/* What can be offered for a flag's value, or for a subcommand's operands. */
enum manual_kind { MANUAL_ANYTHING, MANUAL_FILE, MANUAL_FOLDER, MANUAL_COMMAND, MANUAL_WORDS };

struct manual_offer {
    enum manual_kind kind;
    char words[256]; /* separated by spaces; with MANUAL_COMMAND, one of them comes before the command */
};

/* From a text such as "FILE", "MHZ|base" or "add OWNER | list". NULL is allowed. */
struct manual_offer manual_offer_for(const char *value);

/* How many words must follow the flag. */
int manual_value_count(const struct cli_flag *flag);

/* Such as "-L", or NULL. */
const char *manual_short_form(const struct cli_command *command, const struct cli_flag *flag);

/* A help text up to its first aside, with a backslash before each of the `special` characters. A single quote
 * that is not among them is written as it must be within single quotes. */
void manual_write_gist(FILE *out, const char *help, const char *special);

/* Both give NULL past the last. */
const struct cli_command *manual_command(size_t index);
const struct cli_flag *manual_flag(const struct cli_command *command, size_t index);

void manual_write_man(FILE *out);
void manual_write_bash(FILE *out);
void manual_write_zsh(FILE *out);
void manual_write_fish(FILE *out);

#endif
