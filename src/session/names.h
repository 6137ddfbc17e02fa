/* Numbers the names of phases. */
#ifndef JM_SESSION_NAMES_H
#define JM_SESSION_NAMES_H

#include <stdint.h>

enum {
    JM_MOST_NAMES = 4096,
    JM_OTHER_NAME = JM_MOST_NAMES, /* shared by all later ones */
    JM_LONGEST_NAME = 1024
};

/* A zeroed table is empty. A name's text never moves or changes once it has a number. */
struct jm_names {
    char *texts[JM_MOST_NAMES];
    uint16_t slots[2 * JM_MOST_NAMES]; /* number + 1 */
    int32_t count;
};

uint32_t jm_name_hash(const char *text);

/* -1 when memory is short. */
int32_t jm_names_number(struct jm_names *names, const char *text);

/* Gives a name a second number, which jm_names_number() never returns. */
int32_t jm_names_add_twin(struct jm_names *names, const char *text);

const char *jm_names_text(const struct jm_names *names, int32_t number);
void jm_names_free(struct jm_names *names);

#endif
