#include <unistd.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "cli/spelling.h"
#include "joulemark.h"
#include "report/paragraph.h"

#define SUMMARY_COLUMN 12

#pragma weak cli_agent
#pragma weak cli_jobs
#pragma weak cli_merge
#pragma weak cli_runs
#pragma weak cli_report
#pragma weak cli_serve
#pragma weak cli_login
#pragma weak cli_keys

static const struct cli_command *const commands[] = {
    &cli_run,    &cli_wrap,      &cli_compare, &cli_profile, &cli_diff,  &cli_matcha,
    &cli_replay, &cli_calibrate, &cli_doctor,  &cli_top,     &cli_agent, &cli_jobs,
    &cli_merge,  &cli_runs,      &cli_report,  &cli_serve,   &cli_login, &cli_keys};

static void print_overview(FILE *out) {
    fputs("Usage: joulemark SUBCOMMAND [options]\n\n"
          "Tells you how many joules your work used, with an error bar.\n\n"
          "Subcommands:\n",
          out);
    for (size_t i = 0; i < JM_COUNT_OF(commands); i++) {
        if (commands[i] == NULL) {
            continue;
        }
        char label[32];
        snprintf(label, sizeof label, "  %s", commands[i]->name);
        report_paragraph(out, label, SUMMARY_COLUMN, cli_text_width(), commands[i]->summary);
    }
    fprintf(out,
            "\nOptions:\n"
            "  --help     Show this, or after a subcommand its own help\n"
            "  --version  Show the version\n\n"
            "Example:\n  %s\n",
            cli_run.examples[0]);
}

/* NULL gives the overview. */
static int print_help(const struct cli_command *command) {
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return CLI_EXIT_FAILURE;
    }
    if (command != NULL) {
        cli_print_help(draft.stream, command, cli_text_width());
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
    for (size_t i = 0; i < JM_COUNT_OF(commands); i++) {
        if (commands[i] == NULL) {
            continue;
        }
        if (strcmp(word, commands[i]->name) == 0) {
            return commands[i];
        }
        cli_guess_consider(&guess, commands[i]->name);
    }
    if (word[0] == '-') {
        complain_about_flag(word);
    } else if (guess.best != NULL) {
        cli_say("there is no subcommand '%s'; did you mean %s?", word, guess.best);
    } else {
        cli_say("there is no subcommand '%s'; see joulemark --help, or measure it with: joulemark run -- %s",
                word, word);
    }
    return NULL;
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
    if (help || cli_parse(command, argv + 2, &args)) {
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
