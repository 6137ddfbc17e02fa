#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "cli/spelling.h"
#include "joulemark.h"
#include "platform/system.h"
#include "report/paragraph.h"

#define SUMMARY_COLUMN 12

enum { MOST_GROUPS = 32, MOST_FLAGS = 256 };

static bool is_among(const char *const *names, const char *name) {
    while (*names != NULL && strcmp(*names, name) != 0) {
        names++;
    }
    return *names != NULL;
}

static void print_overview(FILE *out) {
    fputs("Usage: joulemark SUBCOMMAND [options]\n\n"
          "Tells you how many joules your work used, with an error bar.\n\n"
          "Subcommands:\n",
          out);
    for (size_t i = 0; i < cli_command_count; i++) {
        char label[32];
        snprintf(label, sizeof label, "  %s", cli_commands[i]->name);
        report_paragraph(out, label, SUMMARY_COLUMN, cli_text_width(), cli_commands[i]->summary);
    }
    fprintf(out,
            "\nOptions:\n"
            "  --help     Show this, or after a subcommand its own help\n"
            "  --version  Show the version\n\n"
            "Example:\n  %s\n",
            cli_run.examples[0]);
}

/* Without the flags that this system lacks, and the groups that they leave empty. */
static void print_own_help(FILE *out, const struct cli_command *command) {
    struct cli_group groups[MOST_GROUPS] = {0};
    struct cli_flag flags[MOST_FLAGS + MOST_GROUPS] = {0};
    size_t group_count = 0, flag_count = 0;
    for (const struct cli_group *group = command->groups;
         group->title != NULL && group_count + 1 < MOST_GROUPS; group++) {
        const size_t first = flag_count;
        for (const struct cli_flag *flag = group->flags; flag->name != NULL && flag_count < MOST_FLAGS;
             flag++) {
            if (!is_among(cli_lacking_flags, flag->name)) {
                flags[flag_count++] = *flag;
            }
        }
        if (flag_count > first) {
            groups[group_count++] = (struct cli_group){group->title, &flags[first]};
            flag_count++;
        }
    }
    struct cli_command shown = *command;
    shown.groups = groups;
    cli_print_help(out, &shown, cli_text_width());
}

/* NULL gives the overview. */
static int print_help(const struct cli_command *command) {
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return CLI_EXIT_FAILURE;
    }
    if (command != NULL) {
        print_own_help(draft.stream, command);
    } else {
        print_overview(draft.stream);
    }
    return cli_draft_print(&draft) ? 0 : CLI_EXIT_FAILURE;
}

static int print_version(void) {
    char line[64];
    snprintf(line, sizeof line, "joulemark %s\n", jm_version());
    return cli_print(line, strlen(line)) ? 0 : CLI_EXIT_FAILURE;
}

static void complain_about_flag(const char *word) {
    struct cli_guess guess = {.typed = word + strspn(word, "-")};
    cli_guess_consider(&guess, "help");
    cli_guess_consider(&guess, "version");
    if (guess.best != NULL) {
        cli_say("there is no flag '%s'; did you mean --%s?", word, guess.best);
    } else {
        cli_say("'%s' needs a subcommand before it, as in: %s", word, cli_run.examples[0]);
    }
}

/* NULL comes with a message. */
static const struct cli_command *find_command(const char *word) {
    struct cli_guess guess = {.typed = word};
    for (size_t i = 0; i < cli_command_count; i++) {
        if (strcmp(word, cli_commands[i]->name) == 0) {
            return cli_commands[i];
        }
        cli_guess_consider(&guess, cli_commands[i]->name);
    }
    if (is_among(cli_lacking_commands, word)) {
        cli_say("'%s' is not available on %s; use it on Linux, or see joulemark --help", word,
                jm_system.name);
    } else if (word[0] == '-') {
        complain_about_flag(word);
    } else if (guess.best != NULL) {
        cli_say("there is no subcommand '%s'; did you mean %s?", word, guess.best);
    } else {
        cli_say("there is no subcommand '%s'; see joulemark --help, or measure it with: joulemark run -- %s",
                word, word);
    }
    return NULL;
}

static bool has_every_flag(const struct cli_args *args) {
    for (size_t i = 0; i < args->given.count && !args->wants_help; i++) {
        const char *name = args->given.at[i].flag->name;
        if (is_among(cli_lacking_flags, name)) {
            return cli_refuse("--%s is not available on %s; leave it out, or use it on Linux", name,
                              jm_system.name);
        }
    }
    return true;
}

static int dispatch(char **argv) {
    const char *first = argv[1];
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        return print_version();
    }
    const bool help = strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0;
    if (help && argv[2] == NULL) {
        return print_help(NULL);
    }
    const struct cli_command *command = find_command(help ? argv[2] : first);
    if (command == NULL) {
        return CLI_EXIT_USAGE;
    }
    struct cli_args args = {.process_argv = argv, .wants_help = help};
    int status = cli_usage_status(command);
    if (help || (cli_parse(command, argv + 2, &args) && has_every_flag(&args))) {
        status = args.wants_help ? print_help(command) : command->main(&args);
    }
    cli_args_free(&args);
    return status;
}

int main(int argc, char **argv) {
    cli_console_start();
    cli_signals_start();
    if (argc < 2) {
        print_overview(stderr);
        cli_exit(CLI_EXIT_USAGE);
    }
    cli_exit(dispatch(argv));
}
