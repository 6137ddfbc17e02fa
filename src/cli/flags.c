#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/spelling.h"

bool cli_takes_command(const struct cli_command *command) {
    return command->operands == CLI_COMMAND_OPERANDS || command->operands == CLI_OPTIONAL_COMMAND_OPERANDS;
}

int cli_usage_status(const struct cli_command *command) {
    return command->operands == CLI_COMMAND_OPERANDS ? CLI_EXIT_OWN_FAILURE : CLI_EXIT_USAGE;
}

/* Gives NULL, with a message, for a word that is no flag of the command. */
static const struct cli_flag *find_flag(const struct cli_command *command, const char *word) {
    char typed[64];
    jm_copy_text(typed, sizeof typed, word);
    typed[strcspn(typed, "=")] = '\0';
    const size_t dashes = strspn(typed, "-");
    struct cli_guess guess = {.typed = typed + dashes};
    for (const struct cli_group *group = command->groups; group->title != NULL; group++) {
        for (const struct cli_flag *flag = group->flags; flag->name != NULL; flag++) {
            if (dashes == 2 && strcmp(guess.typed, flag->name) == 0) {
                return flag;
            }
            cli_guess_consider(&guess, flag->name);
        }
    }
    cli_guess_consider(&guess, "help");
    if (guess.best != NULL) {
        cli_say("%s has no flag '%s'; did you mean --%s?", command->name, typed, guess.best);
    } else {
        cli_say("%s has no flag '%s'; see joulemark %s --help", command->name, typed, command->name);
    }
    return NULL;
}

static bool starts_like_number(const char *word) {
    return word != NULL && strspn(word + (word[0] == '-'), "0123456789.") > 0;
}

static const char *spelled_out(const struct cli_command *command, const char *word) {
    for (const char *const *pair = command->short_flags; pair != NULL && *pair != NULL; pair += 2) {
        if (strcmp(word, pair[0]) == 0) {
            return pair[1];
        }
    }
    return word;
}

static bool take_value(const struct cli_flag *flag, char ***words, const char **value) {
    if (**words == NULL || jm_starts_with(**words, "--")) {
        return cli_refuse("--%s needs a value: --%s %s", flag->name, flag->name, flag->value);
    }
    *value = *(*words)++;
    return true;
}

/* Takes the flag at *words, and its value. */
static bool take_flag(struct cli_args *args, char ***words) {
    const char *word = spelled_out(args->command, *(*words)++);
    struct cli_given given = {.flag = find_flag(args->command, word)};
    if (given.flag == NULL) {
        return false;
    }
    const char *equals = strchr(word, '=');
    if (given.flag->value == NULL && equals != NULL) {
        return cli_refuse("--%s takes no value, but got '%s'", given.flag->name, equals + 1);
    }
    if (equals != NULL) {
        given.value = equals + 1;
    } else if (given.flag->value != NULL && (given.flag->value[0] != '[' || starts_like_number(**words)) &&
               !take_value(given.flag, words, &given.value)) {
        return false;
    }
    if (given.flag->value != NULL && strchr(given.flag->value, ' ') != NULL &&
        !take_value(given.flag, words, &given.second)) {
        return false;
    }
    return jm_array_push(&args->given, given) || cli_refuse("out of memory");
}

static bool check_operands(const struct cli_args *args) {
    const struct cli_command *command = args->command;
    const bool is_optional = command->operands == CLI_OPTIONAL_OPERAND;
    const bool may_be_none = is_optional || command->operands == CLI_NO_OPERANDS ||
                             command->operands == CLI_OPTIONAL_COMMAND_OPERANDS;
    if (!may_be_none && args->operand_count == 0) {
        return cli_refuse("%s needs %.*s, as in: %s", command->name,
                          (int)strcspn(command->operand_names, "."), command->operand_names,
                          command->examples[0]);
    }
    const size_t most = command->operands == CLI_NO_OPERANDS                  ? 0
                        : command->operands == CLI_ONE_OPERAND || is_optional ? 1
                                                                              : SIZE_MAX;
    return args->operand_count <= most || cli_refuse("%s does not expect '%s'; see joulemark %s --help",
                                                     command->name, args->operands[most], command->name);
}

bool cli_parse(const struct cli_command *command, char **words, struct cli_args *args) {
    size_t word_count = 0;
    while (words[word_count] != NULL) {
        word_count++;
    }
    args->command = command;
    args->operands = calloc(word_count + 1, sizeof *args->operands);
    if (args->operands == NULL) {
        return cli_refuse("out of memory");
    }
    for (bool flags_ended = false; *words != NULL;) {
        if (flags_ended || (*words)[0] != '-' || (*words)[1] == '\0') {
            args->operands[args->operand_count++] = *words++;
            flags_ended = flags_ended || cli_takes_command(command);
        } else if (strcmp(*words, "--") == 0) {
            flags_ended = true;
            words++;
        } else if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
            args->wants_help = true;
            return true;
        } else if (!take_flag(args, &words)) {
            return false;
        }
    }
    return check_operands(args);
}

void cli_args_free(struct cli_args *args) {
    jm_array_free(&args->given);
    free(args->operands);
    args->operands = NULL;
}

static const struct cli_given *last_given(const struct cli_args *args, const char *name) {
    for (size_t i = args->given.count; i > 0; i--) {
        if (strcmp(args->given.at[i - 1].flag->name, name) == 0) {
            return &args->given.at[i - 1];
        }
    }
    return NULL;
}

bool cli_has(const struct cli_args *args, const char *name) {
    return last_given(args, name) != NULL;
}

const char *cli_value(const struct cli_args *args, const char *name) {
    const struct cli_given *given = last_given(args, name);
    return given != NULL ? given->value : NULL;
}

bool cli_positive_number(const struct cli_args *args, const char *name, double *number) {
    const char *value = cli_value(args, name);
    return value == NULL || (jm_parse_number(value, number) && *number > 0) ||
           cli_refuse("--%s: '%s' is not a number above 0, such as 512 or 2.5e6", name, value);
}

bool cli_positive_count(const struct cli_args *args, const char *name, size_t *count) {
    const char *value = cli_value(args, name);
    uint64_t parsed = *count;
    if (value != NULL && (!jm_parse_unsigned(value, &parsed) || parsed == 0 || (size_t)parsed != parsed)) {
        return cli_refuse("--%s: '%s' is not a whole number above 0", name, value);
    }
    *count = (size_t)parsed;
    return true;
}

bool cli_seconds(const struct cli_args *args, const char *name, double *seconds) {
    const char *value = cli_value(args, name);
    int64_t ns = 0;
    if (value == NULL) {
        return true;
    }
    if (!jm_parse_duration(value, &ns)) {
        return cli_refuse(
            "--%s: '%s' is not a time: expected seconds, such as 1.5, or a unit, as in 500ms or 2m", name,
            value);
    }
    *seconds = jm_seconds(ns);
    return true;
}

bool cli_count(const struct cli_args *args, const char *flag, uint64_t least, size_t *count) {
    const char *text = cli_value(args, flag);
    uint64_t value = *count;
    if (text != NULL && (!jm_parse_unsigned(text, &value) || value < least || value > CLI_MOST_COUNT)) {
        return cli_refuse("--%s: '%s' is not a whole number from %d to %d", flag, text, (int)least,
                          CLI_MOST_COUNT);
    }
    *count = (size_t)value;
    return true;
}

bool cli_parse_percentage(const char *text, double *pct) {
    char bare[64];
    if (!jm_copy_text(bare, sizeof bare, text)) {
        return false;
    }
    char *number = jm_trim(bare);
    const size_t length = strlen(number);
    if (length > 0 && number[length - 1] == '%') {
        number[length - 1] = '\0';
    }
    return jm_parse_number(number, pct);
}

bool cli_percentage(const struct cli_args *args, const char *flag, bool may_be_zero, double *pct) {
    const char *text = cli_value(args, flag);
    return text == NULL || (cli_parse_percentage(text, pct) && (*pct > 0 || (may_be_zero && *pct == 0))) ||
           cli_refuse("--%s: '%s' is not a percentage %s 0, such as 1%% or 2.5%%", flag, text,
                      may_be_zero ? "from" : "above");
}
