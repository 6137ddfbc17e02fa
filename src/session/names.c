#include "session/names.h"

#include "base/array.h"

uint32_t jm_name_hash(const char *text) {
    uint32_t hash = 0x811c9dc5U;
    for (; *text != '\0'; text++) {
        hash = (hash ^ (uint8_t)*text) * 0x01000193U;
    }
    return hash;
}

int32_t jm_names_add_twin(struct jm_names *names, const char *text) {
    if (names->count == JM_MOST_NAMES) {
        return JM_OTHER_NAME;
    }
    names->texts[names->count] = strdup(text);
    return names->texts[names->count] != NULL ? names->count++ : -1;
}

int32_t jm_names_number(struct jm_names *names, const char *text) {
    size_t slot = jm_name_hash(text) % JM_COUNT_OF(names->slots);
    for (; names->slots[slot] != 0; slot = (slot + 1) % JM_COUNT_OF(names->slots)) {
        if (strcmp(names->texts[names->slots[slot] - 1], text) == 0) {
            return names->slots[slot] - 1;
        }
    }
    const int32_t number = jm_names_add_twin(names, text);
    names->slots[slot] = number == JM_OTHER_NAME ? 0 : (uint16_t)(number + 1);
    return number;
}

const char *jm_names_text(const struct jm_names *names, int32_t number) {
    return number == JM_OTHER_NAME ? "(other)" : names->texts[number];
}

void jm_names_free(struct jm_names *names) {
    for (int32_t i = 0; i < names->count; i++) {
        free(names->texts[i]);
    }
}
