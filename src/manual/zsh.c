#include "manual/manual.h"

static void write_value(FILE *out, const char *name, struct manual_offer offer) {
    static const char *const actions[] = {[MANUAL_ANYTHING] = " ",
                                          [MANUAL_FILE] = "_files",
                                          [MANUAL_FOLDER] = "_files -/",
                                          [MANUAL_COMMAND] = "_cmdstring"};
    fputc(':', out);
    manual_write_gist(out, name, ":");
    if (offer.kind == MANUAL_WORDS) {
        fprintf(out, ":(%s)", offer.words);
    } else {
        fprintf(out, ":%s", actions[offer.kind]);
    }
}

/* Any flag may be given again. */
static void write_flag(FILE *out, const char *dashes, const char *name, const struct cli_flag *flag) {
    const int values = manual_value_count(flag);
    fprintf(out, " \\\n            '*%s%s%s[", dashes, name, values > 0 && dashes[0] != '\0' ? "=" : "");
    manual_write_gist(out, flag->help, "\\[]");
    fputc(']', out);
    for (int i = 0; i < values; i++) {
        write_value(out, flag->value, manual_offer_for(flag->value));
    }
    fputc('\'', out);
}

static void write_subcommand(FILE *out, const struct cli_command *command) {
    const struct manual_offer offer = manual_offer_for(command->operand_names);
    const bool starts_with_word = offer.words[0] != '\0';
    fprintf(out, "    %s)\n        _arguments -S%s '--help[Show the help]'", command->name,
            cli_takes_command(command) && !starts_with_word ? " -A '-*'" : "");
    const struct cli_flag *flag;
    for (size_t i = 0; (flag = manual_flag(command, i)) != NULL; i++) {
        write_flag(out, "--", flag->name, flag);
        if (manual_short_form(command, flag) != NULL) {
            write_flag(out, "", manual_short_form(command, flag), flag);
        }
    }
    if (starts_with_word) {
        fprintf(out, " \\\n            '1:action:(%s)'", offer.words);
    }
    if (cli_takes_command(command)) {
        fputs(starts_with_word ? " \\\n            '*:command:_default'"
                               : " \\\n            '*:::command:_normal'",
              out);
    } else if (command->operand_names != NULL) {
        fputs(" \\\n            '*", out);
        /* An empty list, since a bare hint would keep Tab from completing a flag. */
        const bool is_free = starts_with_word || offer.kind == MANUAL_ANYTHING;
        write_value(out, command->operand_names, is_free ? (struct manual_offer){MANUAL_WORDS, ""} : offer);
        fputc('\'', out);
    }
    fputs("\n        ;;\n", out);
}

void manual_write_zsh(FILE *out) {
    const struct cli_command *command;
    fputs("#compdef joulemark\n# Completion for joulemark, made by its build.\n\nlocal -a subcommands=(\n",
          out);
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        fprintf(out, "    '%s:", command->name);
        manual_write_gist(out, command->summary, "");
        fputs("'\n", out);
    }
    fputs(")\n\n"
          "if [[ $CURRENT == 2 && $PREFIX == -* ]]; then\n"
          "    compadd -- --help --version\n"
          "elif [[ $CURRENT == 2 || ($CURRENT == 3 && $words[2] == help) ]]; then\n"
          "    _describe subcommand subcommands\n"
          "else\n"
          "    shift words\n"
          "    ((CURRENT--))\n"
          "    case $words[1] in\n",
          out);
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        write_subcommand(out, command);
    }
    fputs("    esac\nfi\n", out);
}
