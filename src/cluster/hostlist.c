#include "cluster/hostlist.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MOST_DIGITS = 9, LONGEST_NAME = 255 };

struct expansion {
    json_t *names;
    size_t made;
    char name[LONGEST_NAME + MOST_DIGITS + 1];
};

static bool read_number(const char **at, long *number) {
    const size_t digits = strspn(*at, "0123456789");
    *number = strtol(*at, NULL, 10);
    *at += digits;
    return digits > 0 && digits <= MOST_DIGITS;
}

/* Appends to the name's first `length` bytes whatever the entry from `at` on stands for. Returns the entry's
 * end, or NULL. */
static const char *expand(struct expansion *expansion, const char *at, size_t length) {
    const size_t plain = strcspn(at, "[], ");
    if (length + plain > LONGEST_NAME || at[plain] == ']') {
        return NULL;
    }
    memcpy(expansion->name + length, at, plain);
    length += plain;
    at += plain;
    if (*at != '[') {
        expansion->name[length] = '\0';
        const bool is_stored = ++expansion->made <= CLUSTER_MOST_NODES &&
                               json_object_set_new(expansion->names, expansion->name, json_true()) == 0;
        return is_stored ? at : NULL;
    }
    const char *bracket = strchr(at, ']'), *end = NULL;
    while (bracket != NULL && (end == NULL || *at == ',')) {
        const char *digits = ++at;
        long first = 0;
        bool is_range = read_number(&at, &first);
        const int width = (int)(at - digits);
        long last = first;
        if (is_range && *at == '-') {
            at++;
            is_range = read_number(&at, &last) && last >= first;
        }
        for (long number = first; is_range && number <= last; number++) {
            jm_format_text(expansion->name + length, MOST_DIGITS + 1, "%0*ld", width, number);
            end = expand(expansion, bracket + 1, length + strlen(expansion->name + length));
            is_range = end != NULL;
        }
        if (!is_range) {
            return NULL;
        }
    }
    return at == bracket ? end : NULL;
}

bool cluster_expand_hostlist(const char *list, json_t *names) {
    struct expansion expansion = {.names = names};
    while (list != NULL && *(list += strspn(list, ", ")) != '\0') {
        list = expand(&expansion, list, 0);
    }
    return list != NULL;
}
