/* The facts of a line, quickly. A log repeats a few shapes with other digits, and most other lines hold no
 * telling word, so few lines need a full reading. */
#ifndef JM_STEPS_SHAPES_H
#define JM_STEPS_SHAPES_H

#include "steps/facts.h"

#define JM_SHAPE_SLOTS 2048

struct jm_shapes {
    struct jm_vocabulary vocabulary;
    struct jm_tokens tokens;
    struct {
        uint64_t letters[256], starts, ends;
    } clues;
    struct {
        uint64_t hash;
        struct jm_facts facts;
    } known[JM_SHAPE_SLOTS];
};

void jm_shapes_init(struct jm_shapes *shapes);

/* length is at most JM_LINE_HEAD. The result lasts until the next call. */
const struct jm_facts *jm_shapes_read(struct jm_shapes *shapes, const char *text, size_t length);

#endif
