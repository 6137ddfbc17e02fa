#include <ctype.h>

#include "joulemark.h"
#include "manual/manual.h"

static const struct {
    const char *name, *meaning;
} variables[] = {
    {"JOULEMARK_HOME", "The folder for the run store, the login, the settings file and what is known about "
                       "each card. Default: the XDG folders."},
    {"JOULEMARK_SYSFS, JOULEMARK_PROCFS", "Where the host's /sys and /proc are mounted."},
    {"JOULEMARK_URL, JOULEMARK_API_KEY", "A tracking server and its key."},
    {"JOULEMARK_AGENT_URL, JOULEMARK_AGENT_TOKEN",
     "The agent's address, or off; and its token, if it has one."},
    {"CUDA_VISIBLE_DEVICES",
     "With its AMD twins: the default set of GPUs, by index or UUID. Empty means none."},
};

/* So that what is copied from the page works in a shell. */
static void write_text(FILE *out, const char *before, const char *text, const char *after) {
    static const char plain[] = "\\-'`\"~^";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(dq", "\\(ti", "\\(ha"};
    fputs(before, out);
    fputs(*text == '.' ? "\\&" : "", out);
    for (; *text != '\0'; text++) {
        const char *special = strchr(plain, *text);
        if (special != NULL) {
            fputs(escapes[special - plain], out);
        } else {
            fputc(*text, out);
        }
    }
    fputs(after, out);
}

static void write_group(FILE *out, const struct cli_command *command, const struct cli_group *group) {
    if (group->title[0] != '\0') {
        write_text(out, ".PP\n", group->title, ":\n");
    }
    for (const struct cli_flag *flag = group->flags; flag->name != NULL; flag++) {
        fputs(".TP\n", out);
        if (manual_short_form(command, flag) != NULL) {
            write_text(out, "\\fB", manual_short_form(command, flag), "\\fR, ");
        }
        write_text(out, "\\fB\\-\\-", flag->name, "\\fR");
        if (flag->value != NULL) {
            write_text(out, " \\fI", flag->value, "\\fR");
        }
        write_text(out, "\n", flag->help, "\n");
    }
}

static void write_command(FILE *out, const struct cli_command *command) {
    fprintf(out, ".SH JOULEMARK ");
    for (const char *letter = command->name; *letter != '\0'; letter++) {
        fputc(toupper((unsigned char)*letter), out);
    }
    write_text(out, "\n\\fBjoulemark ", command->name, "\\fR [\\fIoptions\\fR]");
    if (command->operand_names != NULL) {
        write_text(out, cli_takes_command(command) ? " [\\-\\-] \\fI" : " \\fI", command->operand_names,
                   "\\fR");
    }
    write_text(out, "\n.PP\n", command->description, "\n");
    for (const struct cli_group *group = command->groups; group->title != NULL; group++) {
        write_group(out, command, group);
    }
    fputs(".PP\nExamples:\n.PP\n.RS 2\n", out);
    for (const char *const *example = command->examples; *example != NULL; example++) {
        write_text(out, example != command->examples ? ".br\n" : "", *example, "\n");
    }
    fputs(".RE\n", out);
}

void manual_write_man(FILE *out) {
    fputs(".TH JOULEMARK 1 \"\" \"joulemark " JOULEMARK_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
          ".SH NAME\njoulemark \\- measure how many joules a piece of work used\n"
          ".SH SYNOPSIS\n\\fBjoulemark\\fR \\fISUBCOMMAND\\fR [\\fIoptions\\fR]\n.br\n"
          "\\fBjoulemark\\fR [\\fISUBCOMMAND\\fR] \\fB\\-\\-help\\fR\n.br\n\\fBjoulemark \\-\\-version\\fR\n"
          ".SH DESCRIPTION\n"
          "joulemark reads the energy meters of GPUs and CPUs, and gives every figure an error bar.\n"
          "Where there is no meter it estimates from CPU time, and marks the figure as an estimate.\n"
          "Its own messages go to standard error.\n"
          "In the path of an output file, %h stands for the node's name and %r for the rank.\n",
          out);
    const struct cli_command *command;
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        write_text(out, ".TP 12\n.B ", command->name, "\n");
        write_text(out, "", command->summary, "\n");
    }
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        write_command(out, command);
    }
    fputs(".SH ENVIRONMENT\n", out);
    for (size_t i = 0; i < JM_COUNT_OF(variables); i++) {
        write_text(out, ".TP\n.B ", variables[i].name, "\n");
        write_text(out, "", variables[i].meaning, "\n");
    }
    fprintf(out,
            ".SH EXIT STATUS\n"
            "\\fBrun\\fR and \\fBwrap\\fR end as their command did, also by a signal.\n"
            "They give %d if it cannot be run, %d if it is not found, and %d if joulemark itself fails.\n"
            "Other subcommands give 0, %d for a failure, and %d for wrong usage.\n"
            ".SH SEE ALSO\nThe manual, in \\fIshare/doc/joulemark\\fR of the installation.\n",
            CLI_EXIT_CANNOT_RUN, CLI_EXIT_NOT_FOUND, CLI_EXIT_OWN_FAILURE, CLI_EXIT_FAILURE, CLI_EXIT_USAGE);
}
