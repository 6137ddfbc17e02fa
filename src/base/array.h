/* Growing arrays. A zeroed one is empty. */
#ifndef JM_BASE_ARRAY_H
#define JM_BASE_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define JM_COUNT_OF(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

#define JM_ARRAY(type)                                                                                       \
    struct {                                                                                                 \
        type *at; /* NOLINT(bugprone-macro-parentheses): a type */                                           \
        size_t count, capacity;                                                                              \
    }

/* Returns the larger block, or items as it was when memory is short. */
void *jm_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* These two are false when memory is short, and then change nothing. */
#define jm_array_reserve(array, wanted)                                                                      \
    ((wanted) <= (array)->capacity ||                                                                        \
     ((array)->at = jm_array_grow((array)->at, &(array)->capacity, (wanted), sizeof *(array)->at),           \
      (wanted) <= (array)->capacity))
#define jm_array_push(array, ...)                                                                            \
    (jm_array_reserve(array, (array)->count + 1)                                                             \
         ? ((array)->at[(array)->count] = (__VA_ARGS__), (array)->count++, true)                             \
         : false)

#define jm_array_last(array) (&(array)->at[(array)->count - 1])

#define jm_array_drop_first(array, dropped)                                                                  \
    do {                                                                                                     \
        const size_t dropped_ = (dropped);                                                                   \
        if (dropped_ > 0) {                                                                                  \
            (array)->count -= dropped_;                                                                      \
            memmove((array)->at, (array)->at + dropped_, (array)->count * sizeof *(array)->at);              \
        }                                                                                                    \
    } while (0)

#define jm_array_free(array) (free((array)->at), memset((array), 0, sizeof *(array)))

#endif
