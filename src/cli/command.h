/* Subcommands and their flags, as tables. The parser, the help and the error messages all read them. */
#ifndef JM_CLI_COMMAND_H
#define JM_CLI_COMMAND_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/array.h"

enum {
    CLI_EXIT_FAILURE = 1,
    CLI_EXIT_USAGE = 2,
    /* Where the exit status is the measured command's: */
    CLI_EXIT_OWN_FAILURE = 125,
    CLI_EXIT_CANNOT_RUN = 126,
    CLI_EXIT_NOT_FOUND = 127
};

struct cli_flag {
    const char *name; /* without its dashes; NULL ends a table */
    /* What it takes: "FILE" for a path, "a|b" for a choice, "[N]" for a number that may be left out; NULL for
     * a switch. */
    const char *value;
    const char *help;
    const char *option; /* the key of jm_options_set() that gets the value, or NULL */
};

struct cli_group {
    const char *title; /* NULL ends a list; "" goes on under the title before */
    const struct cli_flag *flags;
};

enum cli_operands {
    CLI_NO_OPERANDS,
    CLI_ONE_OPERAND,
    CLI_OPTIONAL_OPERAND,
    CLI_SOME_OPERANDS,
    /* A command to run: its first word ends our flags, and wrong usage is CLI_EXIT_OWN_FAILURE. */
    CLI_COMMAND_OPERANDS,
    /* Perhaps a command to run, whose exit status does not become ours. */
    CLI_OPTIONAL_COMMAND_OPERANDS
};

struct cli_args;

struct cli_command {
    const char *name, *summary, *description;
    const char *operand_names; /* "FILE", "COMMAND...", or NULL */
    enum cli_operands operands;
    const struct cli_group *groups;
    const char *const *examples;              /* ended by NULL */
    const char *const *short_flags;           /* pairs such as "-L", "--parameter-list"; or NULL */
    int (*main)(const struct cli_args *args); /* returns the exit status */
};

struct cli_given {
    const struct cli_flag *flag;
    const char *value;  /* NULL for a switch, or where it was left out */
    const char *second; /* of a flag that takes two words, as "VAR LIST" does */
};

struct cli_args {
    const struct cli_command *command;
    JM_ARRAY(struct cli_given) given; /* in order, repeats included */
    char **operands;                  /* ended by NULL */
    size_t operand_count;
    bool wants_help;
    char **process_argv; /* as main() got it */
};

extern const struct cli_command cli_run, cli_wrap, cli_compare, cli_profile, cli_diff, cli_matcha, cli_replay,
    cli_calibrate, cli_doctor, cli_top;
extern const struct cli_command cli_agent, cli_jobs, cli_merge, cli_runs, cli_report, cli_serve, cli_login,
    cli_keys;

bool cli_takes_command(const struct cli_command *command);
int cli_usage_status(const struct cli_command *command);

/* words are those after the subcommand's name. False, with a message, for wrong usage; either way release
 * args with cli_args_free(). */
bool cli_parse(const struct cli_command *command, char **words, struct cli_args *args);
void cli_args_free(struct cli_args *args);

bool cli_has(const struct cli_args *args, const char *name);

/* The last value given for a flag, or NULL. */
const char *cli_value(const struct cli_args *args, const char *name);

/* These leave the output alone if the flag is absent, and are false, with a message, for a bad value. */
bool cli_positive_number(const struct cli_args *args, const char *name, double *number);
bool cli_positive_count(const struct cli_args *args, const char *name, size_t *count);
bool cli_seconds(const struct cli_args *args, const char *name, double *seconds);
bool cli_count(const struct cli_args *args, const char *flag, uint64_t least, size_t *count);
bool cli_percentage(const struct cli_args *args, const char *flag, bool may_be_zero, double *pct);

/* The most that cli_count() takes. */
enum { CLI_MOST_COUNT = 1000000 };

/* "5" or "5%". */
bool cli_parse_percentage(const char *text, double *pct);

void cli_print_help(FILE *out, const struct cli_command *command, size_t width);

#endif
