/* One entry for each command and each combination of -L values. */
#include "cli/compare_plan.h"

#include "base/text.h"
#include "cli/compare_words.h"
#include "cli/console.h"
#include "platform/system.h"

enum { MOST_VARIABLES = 8, MOST_ENTRIES = 1000 };

struct parameters {
    size_t count, combinations;
    const char *variables[MOST_VARIABLES];
    char **lists[MOST_VARIABLES];
    size_t lengths[MOST_VARIABLES];
    const char *unnamed;                /* a variable that finish_name() has added */
    const char *values[MOST_VARIABLES]; /* of the combination in hand */
};

/* A flag with an item for each command. */
struct list {
    char **items;
    size_t count;
};

static bool is_flag(const struct cli_given *given, const char *name) {
    return strcmp(given->flag->name, name) == 0;
}

static bool is_used(const struct cli_args *args, const char *variable) {
    bool used = false;
    for (size_t i = 0; i < args->operand_count; i++) {
        used |= compare_mentions(args->operands[i], variable);
    }
    for (size_t i = 0; i < args->given.count; i++) {
        used |= is_flag(&args->given.at[i], "prepare") && compare_mentions(args->given.at[i].value, variable);
    }
    return used;
}

static bool add_parameter(struct parameters *parameters, const struct cli_args *args,
                          const struct cli_given *given) {
    const size_t number = parameters->count;
    for (size_t i = 0; i < number; i++) {
        if (strcmp(parameters->variables[i], given->value) == 0) {
            return cli_refuse("-L: %s is given twice; list all its values at once", given->value);
        }
    }
    if (number == MOST_VARIABLES) {
        return cli_refuse("-L: there are more than %d parameters", MOST_VARIABLES);
    }
    if (!is_used(args, given->value)) {
        return cli_refuse("-L: no command has {%s} in it; write that where the value goes", given->value);
    }
    parameters->variables[number] = given->value;
    parameters->lists[number] = compare_split_list(given->second, &parameters->lengths[number]);
    if (parameters->lists[number] == NULL) {
        return false;
    }
    parameters->count++;
    parameters->combinations *= parameters->lengths[number];
    return parameters->combinations * args->operand_count <= MOST_ENTRIES ||
           cli_refuse("-L: that makes more than %d commands; list fewer values", MOST_ENTRIES);
}

/* The last variable changes fastest. */
static void choose_combination(struct parameters *parameters, size_t number) {
    for (size_t i = parameters->count; i-- > 0; number /= parameters->lengths[i]) {
        parameters->values[i] = parameters->lists[i][number % parameters->lengths[i]];
    }
}

static char *filled_in(const char *text, const struct parameters *parameters) {
    return compare_substitute(text, parameters->variables, parameters->values, parameters->count);
}

static bool read_command(struct compare_command *command, const char *text,
                         const struct parameters *parameters, bool in_shell) {
    bool wants_shell = false;
    command->text = filled_in(text, parameters);
    if (command->text == NULL) {
        return false;
    }
    if (in_shell) {
        memcpy(command->shell_words,
               (char *[]){(char *)jm_system.shell, (char *)jm_system.shell_flag, command->text, NULL},
               sizeof command->shell_words);
    } else if ((command->words = compare_split_command(command->text, &wants_shell)) == NULL) {
        return false;
    }
    if (wants_shell) {
        cli_say("warning: '%s' is split into words, and no shell sees it; add --shell if one should",
                command->text);
    }
    const bool is_empty =
        in_shell ? command->text[strspn(command->text, " \t\n")] == '\0' : command->words[0] == NULL;
    return !is_empty || cli_refuse("a command is empty; give each in quotes, as in \"python train.py\"");
}

/* The --prepare of that operand: the only one, or its own. */
static bool find_prepare(const struct cli_args *args, size_t operand, const char **text) {
    size_t count = 0;
    *text = NULL;
    for (size_t i = 0; i < args->given.count; i++) {
        if (is_flag(&args->given.at[i], "prepare")) {
            *text = count++ <= operand ? args->given.at[i].value : *text;
        }
    }
    return count <= 1 || count == args->operand_count ||
           cli_refuse("--prepare is given %zu times for %zu commands; give it once, or once for each", count,
                      args->operand_count);
}

/* Never the arguments: they may hold secrets, and results get shared. */
static void name_program(char name[COMPARE_NAME_SIZE], const struct compare_command *command) {
    const char *word =
        command->words != NULL ? command->words[0] : command->text + strspn(command->text, " \t\n(");
    size_t length = command->words != NULL ? strlen(word) : strcspn(word, " \t\n;|&<>()");
    const bool is_assignment = memchr(word, '=', length) != NULL;
    for (const char *slash = NULL; (slash = memchr(word, '/', length)) != NULL; word = slash + 1) {
        length -= (size_t)(slash + 1 - word);
    }
    if (command->words == NULL && (is_assignment || length == 0 || strcspn(word, "'\"$`") < length)) {
        word = "sh";
        length = strlen(word);
    }
    jm_format_text(name, COMPARE_NAME_SIZE / 2, "%.*s", (int)length, word);
}

static void name_programs(struct compare_plan *plan, size_t operand_count) {
    bool is_shared = false;
    for (size_t i = 0; i < plan->entry_count; i++) {
        name_program(plan->entries[i].name, &plan->entries[i].command);
        for (size_t other = i - i % operand_count; other < i; other++) {
            is_shared |= strcmp(plan->entries[other].name, plan->entries[i].name) == 0;
        }
    }
    for (size_t i = 0; is_shared && i < plan->entry_count; i++) {
        char *name = plan->entries[i].name;
        jm_format_text(name + strlen(name), COMPARE_NAME_SIZE / 2, " #%zu", i % operand_count + 1);
    }
}

/* Adds the values that the name does not show. given is NULL for a program's name, which is there already. */
static bool finish_name(char name[COMPARE_NAME_SIZE], const char *given, struct parameters *parameters,
                        bool is_own) {
    bool fits = true;
    if (given != NULL) {
        char *text = filled_in(given, parameters);
        if (text == NULL) {
            return false;
        }
        fits = jm_copy_text(name, COMPARE_NAME_SIZE, jm_trim(text));
        free(text);
    }
    if (name[0] == '\0') {
        return cli_refuse("--names: a name is empty; give one for each command, as in --names old,new");
    }
    for (size_t i = 0; !is_own && i < parameters->count; i++) {
        const size_t length = strlen(name);
        if (given == NULL || !compare_mentions(given, parameters->variables[i])) {
            parameters->unnamed = parameters->variables[i];
            fits &= jm_format_text(name + length, COMPARE_NAME_SIZE - length, " %s=%s",
                                   parameters->variables[i], parameters->values[i]);
        }
    }
    jm_make_printable(name);
    return fits || cli_refuse("the name '%.40s...' is too long; give --names of up to %d bytes", name,
                              COMPARE_NAME_SIZE - 1);
}

static bool read_units(double *units, const char *given, const struct parameters *parameters) {
    char *text = filled_in(given, parameters);
    const bool is_read =
        text != NULL && ((jm_parse_number(jm_trim(text), units) && *units > 0) ||
                         cli_refuse("--units: '%s' is not a number above 0, such as 512 or 2.5e6", text));
    free(text);
    return is_read;
}

static bool read_list(struct list *list, const struct cli_args *args, const char *flag, size_t entry_count,
                      bool may_be_one) {
    const char *text = cli_value(args, flag);
    if (text == NULL) {
        return true;
    }
    list->items = compare_split_list(text, &list->count);
    return list->items != NULL &&
           (list->count == args->operand_count || list->count == entry_count ||
            (may_be_one && list->count == 1) ||
            cli_refuse(
                "--%s lists %zu, but there are %zu commands; give one for each, and quote each command", flag,
                list->count, args->operand_count));
}

static bool check_names(const struct compare_plan *plan) {
    for (size_t i = 0; i < plan->entry_count; i++) {
        for (size_t other = 0; other < i; other++) {
            if (strcmp(plan->entries[other].name, plan->entries[i].name) == 0) {
                return cli_refuse("two commands are named '%s'; give each its own with --names",
                                  plan->entries[i].name);
            }
        }
    }
    return true;
}

static bool read_commands(struct compare_plan *plan, const struct cli_args *args,
                          struct parameters *parameters) {
    const bool in_shell = cli_has(args, "shell");
    for (size_t i = 0; i < plan->entry_count; i++) {
        struct compare_entry *entry = &plan->entries[i];
        const char *prepare = NULL;
        choose_combination(parameters, i / args->operand_count);
        if (!read_command(&entry->command, args->operands[i % args->operand_count], parameters, in_shell) ||
            !find_prepare(args, i % args->operand_count, &prepare) ||
            (prepare != NULL && !read_command(&entry->prepare, prepare, parameters, in_shell))) {
            return false;
        }
    }
    return true;
}

static bool read_names_and_units(struct compare_plan *plan, const struct cli_args *args,
                                 struct parameters *parameters) {
    struct list names = {0}, units = {0};
    bool ok = read_list(&names, args, "names", plan->entry_count, false) &&
              read_list(&units, args, "units", plan->entry_count, true);
    name_programs(plan, args->operand_count);
    for (size_t i = 0; ok && i < plan->entry_count; i++) {
        struct compare_entry *entry = &plan->entries[i];
        choose_combination(parameters, i / args->operand_count);
        ok = finish_name(entry->name, names.count > 0 ? names.items[i % names.count] : NULL, parameters,
                         names.count == plan->entry_count) &&
             (units.count == 0 || read_units(&entry->units, units.items[i % units.count], parameters));
    }
    free(names.items);
    free(units.items);
    return ok && check_names(plan);
}

static bool make_entries(struct compare_plan *plan, const struct cli_args *args,
                         struct parameters *parameters) {
    const size_t count = parameters->combinations * args->operand_count;
    plan->entries = count > 0 ? calloc(count, sizeof *plan->entries) : NULL;
    if (plan->entries == NULL) {
        return cli_refuse("out of memory");
    }
    plan->entry_count = count;
    return read_commands(plan, args, parameters) && read_names_and_units(plan, args, parameters);
}

bool compare_read_entries(struct compare_plan *plan, const struct cli_args *args) {
    struct parameters parameters = {.combinations = 1};
    bool ok = true;
    for (size_t i = 0; ok && i < args->given.count; i++) {
        ok = !is_flag(&args->given.at[i], "parameter-list") ||
             add_parameter(&parameters, args, &args->given.at[i]);
    }
    ok = ok && make_entries(plan, args, &parameters);
    plan->unnamed_variable = parameters.unnamed;
    for (size_t i = 0; i < parameters.count; i++) {
        free(parameters.lists[i]);
    }
    return ok;
}
