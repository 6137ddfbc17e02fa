#include "cli/compare_words.h"

#include <stdlib.h>
#include <string.h>

#include "cli/console.h"
#include "platform/system.h"

#define BLANKS " \t\n"

/* Room for any split of the text: the pointers, and then the characters, where *characters points. */
static char **block_for(const char *text, char **characters) {
    const size_t length = strlen(text);
    char **items = calloc(length + 2, sizeof *items + 1);
    if (items == NULL) {
        cli_say("out of memory");
        return NULL;
    }
    *characters = (char *)(items + length + 2);
    return items;
}

char **compare_split_list(const char *text, size_t *count) {
    char *to = NULL;
    char **items = block_for(text, &to);
    if (items == NULL) {
        return NULL;
    }
    items[0] = to;
    for (*count = 1; *text != '\0'; text++, to++) {
        if (*text == ',') {
            items[(*count)++] = to + 1;
        } else {
            text += text[0] == '\\' && text[1] == ',';
            *to = *text;
        }
    }
    return items;
}

/* Copies one word and moves past it. False if a quote stays open. */
static bool take_word(const char **text, char **to, bool *wants_shell) {
    char quote = '\0';
    const char *at = *text;
    for (; *at != '\0' && (quote != '\0' || strchr(BLANKS, *at) == NULL); at++) {
        const bool escapes = *at == '\\' && !jm_system.has_backslash_paths && at[1] != '\0' &&
                             (quote == '\0' || (quote == '"' && strchr("\"\\$`\n", at[1]) != NULL));
        if (escapes) {
            if (*++at != '\n') {
                *(*to)++ = *at;
            }
        } else if (*at == quote) {
            quote = '\0';
        } else if (quote == '\0' && (*at == '\'' || *at == '"')) {
            quote = *at;
        } else {
            *wants_shell |= quote == '\0' && strchr("|&;<>$`", *at) != NULL;
            *(*to)++ = *at;
        }
    }
    *(*to)++ = '\0';
    *text = at;
    return quote == '\0';
}

static const char *past_blanks(const char *text) {
    text += strspn(text, BLANKS);
    while (text[0] == '\\' && text[1] == '\n') {
        text += 2 + strspn(text + 2, BLANKS);
    }
    return text;
}

char **compare_split_command(const char *text, bool *wants_shell) {
    char *to = NULL;
    char **words = block_for(text, &to);
    size_t count = 0;
    for (const char *at = past_blanks(text); words != NULL && *at != '\0'; at = past_blanks(at)) {
        words[count++] = to;
        if (!take_word(&at, &to, wants_shell)) {
            cli_say("the command '%s' has a quote that is never closed", text);
            free(words);
            return NULL;
        }
    }
    return words;
}

static bool starts_with_mention(const char *text, const char *variable) {
    const size_t length = strlen(variable);
    return text[0] == '{' && strncmp(text + 1, variable, length) == 0 && text[length + 1] == '}';
}

bool compare_mentions(const char *text, const char *variable) {
    while (*text != '\0' && !starts_with_mention(text, variable)) {
        text++;
    }
    return *text != '\0';
}

char *compare_substitute(const char *text, const char *const *variables, const char *const *values,
                         size_t count) {
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return NULL;
    }
    while (*text != '\0') {
        size_t found = 0;
        while (found < count && !starts_with_mention(text, variables[found])) {
            found++;
        }
        if (found < count) {
            fputs(values[found], draft.stream);
            text += strlen(variables[found]) + 2;
        } else {
            fputc(*text++, draft.stream);
        }
    }
    if (!cli_draft_close(&draft)) {
        free(draft.text);
        return NULL;
    }
    return draft.text;
}
