/* What the tables imply. */
#include <ctype.h>

#include "manual/manual.h"

struct manual_offer manual_offer_for(const char *value) {
    struct manual_offer offer = {MANUAL_ANYTHING, ""};
    if (value == NULL) {
        return offer;
    }
    for (const char *choice = value; *choice != '\0'; choice += strcspn(choice, "|")) {
        choice += strspn(choice, "| ");
        if (islower((unsigned char)*choice)) {
            const size_t used = strlen(offer.words);
            snprintf(offer.words + used, sizeof offer.words - used, "%s%.*s", used > 0 ? " " : "",
                     (int)strcspn(choice, "| "), choice);
        }
    }
    if (strstr(value, "COMMAND") != NULL || strcmp(value, "CMD") == 0) {
        offer.kind = MANUAL_COMMAND;
    } else if (offer.words[0] != '\0') {
        offer.kind = MANUAL_WORDS;
    } else if (strstr(value, "FILE") != NULL) {
        offer.kind = MANUAL_FILE;
    } else if (strcmp(value, "DIR") == 0) {
        offer.kind = MANUAL_FOLDER;
    }
    return offer;
}

int manual_value_count(const struct cli_flag *flag) {
    const char *value = flag->value;
    if (value == NULL || (value[0] == '[' && value[strlen(value) - 1] == ']')) {
        return 0;
    }
    return strchr(value, ' ') != NULL ? 2 : 1;
}

const char *manual_short_form(const struct cli_command *command, const struct cli_flag *flag) {
    for (const char *const *pair = command->short_flags; pair != NULL && *pair != NULL; pair += 2) {
        if (strcmp(pair[1] + strlen("--"), flag->name) == 0) {
            return pair[0];
        }
    }
    return NULL;
}

void manual_write_gist(FILE *out, const char *help, const char *special) {
    for (; *help != '\0' && *help != ';' && strncmp(help, " (", 2) != 0 && strncmp(help, ". ", 2) != 0;
         help++) {
        if (strchr(special, *help) != NULL) {
            fputc('\\', out);
        } else if (*help == '\'') {
            fputs("'\\'", out);
        }
        fputc(*help, out);
    }
}

const struct cli_command *manual_command(size_t index) {
    for (size_t i = 0; i < cli_command_count; i++) {
        if (cli_commands[i] != NULL && index-- == 0) {
            return cli_commands[i];
        }
    }
    return NULL;
}

const struct cli_flag *manual_flag(const struct cli_command *command, size_t index) {
    for (const struct cli_group *group = command->groups; group->title != NULL; group++) {
        for (const struct cli_flag *flag = group->flags; flag->name != NULL; flag++) {
            if (index-- == 0) {
                return flag;
            }
        }
    }
    return NULL;
}
