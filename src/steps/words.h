/* The words that training logs use, by what they say about a line. */
#ifndef JM_STEPS_WORDS_H
#define JM_STEPS_WORDS_H

#include <stddef.h>
#include <stdint.h>

enum jm_meaning {
    JM_WORD_COUNTER = 1 << 0,     /* step, iter, batch */
    JM_WORD_VAGUE = 1 << 1,       /* a counter's name that often means something else: "it", "steps" */
    JM_WORD_PLURAL = 1 << 2,      /* more often a setting than a position */
    JM_WORD_INDEX = 1 << 3,       /* may follow a counter's name: batch_idx */
    JM_WORD_QUALIFIER = 1 << 4,   /* may precede a counter's name: global_step */
    JM_WORD_MINOR = 1 << 5,       /* the same, for a counter finer than the step: micro_step */
    JM_WORD_SETTING = 1 << 6,     /* turns a counter into a setting: "max step", "per step" */
    JM_WORD_PREPOSITION = 1 << 7, /* a sentence that mentions a step: "at step" */
    JM_WORD_EPOCH = 1 << 8,
    JM_WORD_TRAIN = 1 << 9,
    JM_WORD_LOSS = 1 << 10,
    JM_WORD_PACE = 1 << 11, /* what only a running loop reports: rate, time, throughput */
    JM_WORD_TIME_UNIT = 1 << 12,
    JM_WORD_EVAL = 1 << 13,
    JM_WORD_EVAL_ALONE = 1 << 14, /* means evaluation even with no figure beside it */
    JM_WORD_SAVE = 1 << 15,
    JM_WORD_WARMUP = 1 << 16,
    JM_WORD_RESUME = 1 << 17,
    JM_WORD_CHORE = 1 << 18, /* building, loading, downloading */
    JM_WORD_TROUBLE = 1 << 19,
    JM_WORD_CONFIG = 1 << 20,  /* heads a list of settings */
    JM_WORD_OPTION = 1 << 21,  /* usual in such a list */
    JM_WORD_RANK = 1 << 22,    /* its number names a process or a part of the job */
    JM_WORD_FILLER = 1 << 23,  /* says nothing: log levels, "done" */
    JM_WORD_NAN = 1 << 24,     /* stands for a number */
    JM_WORD_NO_LOSS = 1 << 25, /* after "loss", names something else: loss scale */
    JM_WORD_ITEMS = 1 << 26,   /* a bar's unit that is not steps */
    JM_WORD_BEST = 1 << 27,
    JM_WORD_OF = 1 << 28,
    JM_WORD_FINAL = 1 << 29, /* a summary after the loop */
    JM_WORD_ENDED = 1 << 30  /* beside an epoch, its summary */
};

#define JM_VOCABULARY_SLOTS 1024

struct jm_vocabulary {
    uint64_t keys[JM_VOCABULARY_SLOTS];
    uint32_t meanings[JM_VOCABULARY_SLOTS];
};

void jm_vocabulary_init(struct jm_vocabulary *vocabulary);

/* word is ASCII letters in any case. Only the first eight count, which covers most endings. */
uint32_t jm_word_meaning(const struct jm_vocabulary *vocabulary, const char *word, size_t length);

#endif
