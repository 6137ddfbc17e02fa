#include "cli/command.h"
#include "report/paragraph.h"

#define HELP_COLUMN 25

static void print_group(FILE *out, const struct cli_group *group, size_t width) {
    if (group->title[0] != '\0') {
        fprintf(out, "\n%s:\n", group->title);
    }
    for (const struct cli_flag *flag = group->flags; flag->name != NULL; flag++) {
        char label[96];
        snprintf(label, sizeof label, "  --%s%s%s", flag->name, flag->value != NULL ? " " : "",
                 flag->value != NULL ? flag->value : "");
        report_paragraph(out, label, HELP_COLUMN, width, flag->help);
    }
}

void cli_print_help(FILE *out, const struct cli_command *command, size_t width) {
    fprintf(out, "Usage: joulemark %s [options]", command->name);
    if (command->operand_names != NULL) {
        fprintf(out, "%s %s", cli_takes_command(command) ? " [--]" : "", command->operand_names);
    }
    fputs("\n\n", out);
    report_paragraph(out, "", 0, width, command->description);
    for (const struct cli_group *group = command->groups; group->title != NULL; group++) {
        print_group(out, group, width);
    }
    fputs("\nExamples:\n", out);
    for (const char *const *example = command->examples; *example != NULL; example++) {
        fprintf(out, "  %s\n", *example);
    }
}
