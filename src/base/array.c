#include "base/array.h"

#include <stdint.h>

void *jm_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    if (wanted > SIZE_MAX / 2 / item_size) {
        return items;
    }
    size_t larger = *capacity > 0 ? *capacity : 4;
    while (larger < wanted) {
        larger *= 2;
    }
    void *grown = realloc(items, larger * item_size);
    if (grown == NULL) {
        return items;
    }
    *capacity = larger;
    return grown;
}
