#ifndef JM_TIMELINE_SEARCH_H
#define JM_TIMELINE_SEARCH_H

#include <stddef.h>
#include <stdint.h>

static inline size_t jm_count_keys_up_to(const void *first_key, size_t count, size_t stride, int64_t value) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (*(const int64_t *)((const char *)first_key + middle * stride) <= value) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

/* In a JM_ARRAY sorted by an int64_t field: how many items have field <= value. */
#define jm_count_up_to(array, field, value)                                                                  \
    ((array)->count == 0                                                                                     \
         ? 0                                                                                                 \
         : jm_count_keys_up_to(&(array)->at->field, (array)->count, sizeof *(array)->at, value))

/* The index of the last such item, or 0. */
#define jm_last_up_to(array, field, value) jm_one_before(jm_count_up_to(array, field, value))

static inline size_t jm_one_before(size_t index) {
    return index > 0 ? index - 1 : 0;
}

#endif
