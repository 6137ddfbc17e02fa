/* Finds the number on a line that is most likely to count steps. */
#ifndef JM_STEPS_COUNTER_H
#define JM_STEPS_COUNTER_H

#include "steps/tokens.h"

/* From the least convincing to the most. */
enum jm_counter_form {
    JM_COUNTER_NONE,
    JM_COUNTER_LOOSE,     /* "200 batches", "micro_step=3", "[1, 2000]", a bare "12/100" */
    JM_COUNTER_VAGUE,     /* "batch 12", "num_updates: 12" */
    JM_COUNTER_BRACKETED, /* "[12/100]" */
    JM_COUNTER_NAMED,     /* "step 12", "batch 12/100", "Epoch 3 [12/100]" */
    JM_COUNTER_BAR
};

struct jm_counter {
    enum jm_counter_form form;
    const struct jm_token *start, *end; /* all of it, name and total included */
    const struct jm_token *value, *total, *name;
    bool mentioned; /* in a sentence: "at step 12" */
    bool warmup;
};

struct jm_counter jm_find_counter(const struct jm_tokens *tokens);

/* The number that the word at name labels, or NULL: "Epoch: [3]", "rank0", "3epoch". */
const struct jm_token *jm_labelled_integer(const struct jm_token *name);

#endif
