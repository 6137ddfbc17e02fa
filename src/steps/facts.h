/* What one line says, taken alone. Lines that differ only in their digits have the same facts. */
#ifndef JM_STEPS_FACTS_H
#define JM_STEPS_FACTS_H

#include "steps/counter.h"

enum jm_fact {
    JM_FACT_LOSS = 1 << 0, /* a training loss, with its value */
    JM_FACT_PACE = 1 << 1, /* a rate, a time or a throughput */
    JM_FACT_FIGURES = 1 << 2,
    JM_FACT_MANY_FIGURES = 1 << 3,
    JM_FACT_EVAL = 1 << 4,
    JM_FACT_EVAL_HEADS = 1 << 5, /* evaluation is named before the counter */
    JM_FACT_SAVE = 1 << 6,
    JM_FACT_SAVE_HEADS = 1 << 7,
    JM_FACT_WARMUP = 1 << 8,
    JM_FACT_RESUME = 1 << 9,
    JM_FACT_CHORE = 1 << 10,
    JM_FACT_TROUBLE = 1 << 11,
    JM_FACT_SETTINGS = 1 << 12,
    JM_FACT_TRAIN_HEADS = 1 << 13, /* training, or a numbered epoch, is named before the counter */
    JM_FACT_TITLED = 1 << 14,      /* some other word stands before the counter */
    JM_FACT_PROSE = 1 << 15,       /* words that label no value follow the counter */
    JM_FACT_SENTENCE = 1 << 16,    /* and they read as a sentence or a heading */
    JM_FACT_MENTIONED = 1 << 17,
    JM_FACT_PLURAL = 1 << 18,
    JM_FACT_ITEMS = 1 << 19,    /* a bar that counts bytes or files */
    JM_FACT_LEADING = 1 << 20,  /* the counter starts the line */
    JM_FACT_ASSIGNED = 1 << 21, /* by ':' or '=' */
    JM_FACT_SUMMARY = 1 << 22,
    JM_FACT_TABLE = 1 << 23, /* no number, but the names of a counter and a loss */
    JM_FACT_ROW = 1 << 24,   /* no word */
    JM_FACT_LISTED = 1 << 25 /* the counter is one entry of a dump */
};

#define JM_NOWHERE UINT16_MAX

struct jm_facts {
    uint32_t flags;                                /* enum jm_fact */
    uint32_t name;                                 /* tells one counter's name from another's */
    uint16_t step_at, total_at, epoch_at, rank_at; /* offsets of numbers in the line, or JM_NOWHERE */
    uint8_t form;                                  /* enum jm_counter_form */
};

#define JM_NO_FACTS                                                                                          \
    ((struct jm_facts){                                                                                      \
        .step_at = JM_NOWHERE, .total_at = JM_NOWHERE, .epoch_at = JM_NOWHERE, .rank_at = JM_NOWHERE})

struct jm_facts jm_read_facts(const struct jm_tokens *tokens, const char *text);

#endif
