#include "steps/pattern.h"

#include "base/error.h"
#include "steps/tokens.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define MOST_GROUPS 32
#define LONGEST_EXPANSION 16

struct jm_pattern {
    regex_t regex;
    size_t group; /* POSIX counts the groups that Python's (?:...) leaves out */
};

struct translation {
    const char *from;
    char *to;
    size_t groups, first_group;
};

static void put(struct translation *t, const char *text) {
    t->to = stpcpy(t->to, text);
}

/* What \d and its like stand for inside brackets, or NULL. */
static const char *class_of(char letter) {
    switch (letter) {
    case 'd':
        return "0-9";
    case 's':
        return "[:space:]";
    case 'w':
        return "[:alnum:]_";
    case 't':
        return "\t";
    default:
        return NULL;
    }
}

static void translate_escape(struct translation *t) {
    const char letter = t->from[1];
    const bool negated = letter == 'D' || letter == 'S' || letter == 'W';
    const char *members = class_of((char)(negated ? letter | 0x20 : letter));
    if (members != NULL) {
        put(t, negated ? "[^" : "[");
        put(t, members);
        put(t, "]");
    } else {
        /* glibc gives these four a meaning of their own after a backslash. */
        put(t, strchr("<>`'", letter) != NULL ? "" : "\\");
        *t->to++ = letter;
    }
    t->from += 2;
}

/* POSIX has no escapes in brackets: a literal ']' goes first, and a literal '-' last. */
static void translate_brackets(struct translation *t) {
    *t->to++ = *t->from++;
    if (*t->from == '^') {
        *t->to++ = *t->from++;
    }
    char *first = t->to;
    bool dash = false;
    while (*t->from != '\0' && (*t->from != ']' || (t->to == first && !dash))) {
        const char *class_end = strncmp(t->from, "[:", 2) == 0 ? strstr(t->from, ":]") : NULL;
        if (class_end != NULL) {
            const size_t length = (size_t)(class_end + 2 - t->from);
            memcpy(t->to, t->from, length);
            t->to += length;
            t->from = class_end + 2;
        } else if (*t->from != '\\' || t->from[1] == '\0') {
            *t->to++ = *t->from++;
        } else {
            const char letter = t->from[1];
            t->from += 2;
            if (class_of(letter) != NULL) {
                put(t, class_of(letter));
            } else if (letter == ']') {
                memmove(first + 1, first, (size_t)(t->to++ - first));
                *first = ']';
            } else if (letter == '-') {
                dash = true;
            } else {
                *t->to++ = letter;
            }
        }
    }
    put(t, dash ? "-" : "");
}

static jm_status translate_group(struct translation *t) {
    *t->to++ = *t->from++;
    t->groups++;
    if (strncmp(t->from, "?:", 2) == 0) {
        t->from += 2;
        return JM_OK;
    }
    if (*t->from == '?') {
        const char *name = t->from + (t->from[1] == 'P' ? 2 : 1);
        const char *end = strchr(name, '>');
        if (*name != '<' || name[1] == '=' || name[1] == '!' || end == NULL) {
            return jm_fail(JM_INVALID,
                           "look-arounds and inline flags are not supported: match the text itself");
        }
        t->from = end + 1;
    }
    t->first_group = t->first_group != 0 ? t->first_group : t->groups;
    return JM_OK;
}

static jm_status translate(struct translation *t) {
    while (*t->from != '\0') {
        if (*t->from == '\\' && t->from[1] != '\0') {
            translate_escape(t);
        } else if (*t->from == '[') {
            translate_brackets(t);
        } else if (*t->from == '(') {
            if (translate_group(t) != JM_OK) {
                return JM_INVALID;
            }
        } else if (strchr("*+?}", *t->from) != NULL && t->from[1] == '?') {
            return jm_fail(JM_INVALID,
                           "lazy repeats such as .*? are not supported: use a class such as \\D*");
        } else {
            *t->to++ = *t->from++;
        }
    }
    *t->to = '\0';
    return JM_OK;
}

static jm_status compile(struct jm_pattern *pattern, const char *source, char *posix) {
    const bool any_case = strncmp(source, "(?i)", 4) == 0;
    struct translation translation = {.from = source + (any_case ? 4 : 0), .to = posix};
    if (translate(&translation) != JM_OK) {
        return JM_INVALID;
    }
    const int fault = regcomp(&pattern->regex, posix, REG_EXTENDED | (any_case ? REG_ICASE : 0));
    if (fault != 0) {
        char reason[128];
        regerror(fault, &pattern->regex, reason, sizeof reason);
        return jm_fail(JM_INVALID, "not a regular expression: %s", reason);
    }
    pattern->group = translation.first_group;
    if (pattern->group == 0 || pattern->group >= MOST_GROUPS) {
        regfree(&pattern->regex);
        return jm_fail(JM_INVALID, "put the step number in a group, as in 'round (\\d+)'");
    }
    return JM_OK;
}

jm_status jm_pattern_new(const char *source, struct jm_pattern **pattern) {
    char *posix = malloc(strlen(source) * LONGEST_EXPANSION + 1);
    *pattern = malloc(sizeof **pattern);
    const jm_status status =
        posix != NULL && *pattern != NULL ? compile(*pattern, source, posix) : jm_fail_memory();
    free(posix);
    if (status != JM_OK) {
        free(*pattern);
        *pattern = NULL;
    }
    return status;
}

void jm_pattern_free(struct jm_pattern *pattern) {
    if (pattern != NULL) {
        regfree(&pattern->regex);
        free(pattern);
    }
}

int64_t jm_pattern_step(const struct jm_pattern *pattern, const char *text, size_t length) {
    char plain[JM_LINE_HEAD + 1];
    size_t kept = 0;
    for (size_t at = 0; at < length;) {
        if (text[at] == '\033') {
            at += jm_escape_length(text + at, length - at);
        } else {
            plain[kept++] = (char)(text[at] != '\0' ? text[at] : ' ');
            at++;
        }
    }
    plain[kept] = '\0';
    regmatch_t groups[MOST_GROUPS];
    /* Asking for groups makes a search many times slower, and most lines do not match. */
    if (regexec(&pattern->regex, plain, 0, NULL, 0) != 0 ||
        regexec(&pattern->regex, plain, pattern->group + 1, groups, 0) != 0 ||
        groups[pattern->group].rm_so < 0) {
        return -1;
    }
    plain[groups[pattern->group].rm_eo] = '\0';
    const char *number = plain + groups[pattern->group].rm_so;
    number += strspn(number, " \t");
    return jm_read_integer(number, strlen(number));
}
