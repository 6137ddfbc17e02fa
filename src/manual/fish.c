#include "manual/manual.h"

static const char engine[] =
    "# The finished words that are neither flags nor their values. A command to run ends our flags.\n"
    "function __joulemark_operands\n"
    "    set -l words (commandline -opc)\n"
    "    set -l skipped 2\n"
    "    set -l seen 0\n"
    "    set -l ended\n"
    "    for word in $words\n"
    "        if test $skipped -gt 0\n"
    "            set skipped (math $skipped - 1)\n"
    "        else if test -z \"$ended\" -a \"x$word\" = x--\n"
    "            set ended yes\n"
    "        else if test -z \"$ended\"; and string match -q -- '-*' $word\n"
    "            set skipped (count (string match -- \"$words[2] $word\" $__joulemark_values))\n"
    "        else\n"
    "            set seen (math $seen + 1)\n"
    "            contains -- \"$words[2] $seen\" $__joulemark_commands; and set ended yes\n"
    "            printf '%s\\n' $word\n"
    "        end\n"
    "    end\n"
    "end\n\n"
    "# Whether that is the subcommand, and it has at least, and at most, so many operands.\n"
    "function __joulemark_at -a name least most\n"
    "    set -l words (commandline -opc)\n"
    "    test \"x$words[2]\" = \"x$name\"; or return\n"
    "    set -l seen (count (__joulemark_operands))\n"
    "    test -n \"$most\"; or set most $seen\n"
    "    test $seen -ge $least -a $seen -le $most\n"
    "end\n\n"
    "function __joulemark_command -a first\n"
    "    set -l words (__joulemark_operands)\n"
    "    set -l line (string escape -- $words[$first..]) (commandline -ct)\n"
    "    complete -C\"$line\"\n"
    "end\n\n"
    "complete -c joulemark -f\n"
    "complete -c joulemark -n 'test (count (commandline -opc)) = 1' -l version -d 'Show the version'\n"
    "complete -c joulemark -n 'test (count (commandline -opc)) = 1' -l help -d 'Show the help'\n";

/* Which operand, from 1, starts a command to run. */
static int command_place(const struct cli_command *command) {
    return manual_offer_for(command->operand_names).words[0] != '\0' ? 2 : 1;
}

static void write_offer(FILE *out, struct manual_offer offer) {
    static const char *const options[] = {[MANUAL_ANYTHING] = "-f",
                                          [MANUAL_FILE] = "-F",
                                          [MANUAL_FOLDER] = "-f -a '(__fish_complete_directories)'",
                                          [MANUAL_COMMAND] = "-f -a '(__fish_complete_command)'"};
    if (offer.kind == MANUAL_WORDS) {
        fprintf(out, " -f -a '%s'", offer.words);
    } else {
        fprintf(out, " %s", options[offer.kind]);
    }
}

static void write_description(FILE *out, const char *help) {
    fputs(" -d '", out);
    manual_write_gist(out, help, "\\'");
    fputs("'\n", out);
}

static void write_flag(FILE *out, const struct cli_command *command, const struct cli_flag *flag) {
    fprintf(out, "complete -c joulemark -n '__joulemark_at %s 0", command->name);
    if (cli_takes_command(command)) {
        fprintf(out, " %d", command_place(command) - 1);
    }
    fprintf(out, "' -l %s", flag->name);
    if (manual_short_form(command, flag) != NULL) {
        fprintf(out, " -s %s", manual_short_form(command, flag) + 1);
    }
    if (manual_value_count(flag) > 0) {
        fputs(" -r", out);
        write_offer(out, manual_offer_for(flag->value));
    }
    write_description(out, flag->help);
}

static void write_subcommand(FILE *out, const struct cli_command *command) {
    const struct manual_offer offer = manual_offer_for(command->operand_names);
    fprintf(
        out,
        "\ncomplete -c joulemark -n 'test (count (commandline -opc)) = 1; or __joulemark_at help 0 0' -a %s",
        command->name);
    write_description(out, command->summary);
    write_flag(out, command, &(struct cli_flag){.name = "help", .help = "Show the help"});
    const struct cli_flag *flag;
    for (size_t i = 0; (flag = manual_flag(command, i)) != NULL; i++) {
        write_flag(out, command, flag);
    }
    if (offer.words[0] != '\0') {
        fprintf(out, "complete -c joulemark -n '__joulemark_at %s 0 0' -a '%s'\n", command->name,
                offer.words);
    }
    if (cli_takes_command(command)) {
        fprintf(out, "complete -c joulemark -n '__joulemark_at %s %d' -a '(__joulemark_command %d)'\n",
                command->name, command_place(command) - 1, command_place(command));
    } else if (offer.kind != MANUAL_ANYTHING && offer.kind != MANUAL_WORDS) {
        fprintf(out, "complete -c joulemark -n '__joulemark_at %s 0'", command->name);
        write_offer(out, offer);
        fputc('\n', out);
    }
}

/* Each flag once for each value that it takes. */
static void write_values(FILE *out, const struct cli_command *command) {
    const struct cli_flag *flag;
    for (size_t i = 0; (flag = manual_flag(command, i)) != NULL; i++) {
        for (int value = 0; value < manual_value_count(flag); value++) {
            fprintf(out, " \\\n    '%s --%s'", command->name, flag->name);
            if (manual_short_form(command, flag) != NULL) {
                fprintf(out, " '%s %s'", command->name, manual_short_form(command, flag));
            }
        }
    }
}

void manual_write_fish(FILE *out) {
    const struct cli_command *command;
    fputs("# Completion for joulemark, made by its build.\n\nset -g __joulemark_values", out);
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        write_values(out, command);
    }
    fputs("\nset -g __joulemark_commands", out);
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        if (cli_takes_command(command)) {
            fprintf(out, " '%s %d'", command->name, command_place(command));
        }
    }
    fprintf(out, "\n\n%s", engine);
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        write_subcommand(out, command);
    }
}
