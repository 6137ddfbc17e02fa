/* A line as words and numbers, with the punctuation between them. Colours are skipped. */
#ifndef JM_STEPS_TOKENS_H
#define JM_STEPS_TOKENS_H

#include "steps/words.h"

#include <stdbool.h>

/* Only this much of a line is looked at. */
#define JM_LINE_HEAD 8192
#define JM_MOST_TOKENS 2048

enum jm_token_type { JM_TOKEN_EDGE, JM_TOKEN_WORD, JM_TOKEN_INTEGER, JM_TOKEN_REAL };

enum jm_gap {
    JM_GAP_SPACE = 1 << 0,
    JM_GAP_TAB = 1 << 1,
    JM_GAP_COLON = 1 << 2,
    JM_GAP_EQUALS = 1 << 3,
    JM_GAP_SLASH = 1 << 4,
    JM_GAP_OPEN = 1 << 5,
    JM_GAP_CLOSE = 1 << 6,
    JM_GAP_QUOTE = 1 << 7,
    JM_GAP_COMMA = 1 << 8,
    JM_GAP_PIPE = 1 << 9,
    JM_GAP_PERCENT = 1 << 10,
    JM_GAP_DASH = 1 << 11,
    JM_GAP_UNDERSCORE = 1 << 12,
    JM_GAP_DOT = 1 << 13,
    JM_GAP_HASH = 1 << 14,
    JM_GAP_QUESTION = 1 << 15,
    JM_GAP_BAR = 1 << 16, /* the drawn part of a progress bar */
    JM_GAP_BRACE = 1 << 17,
    JM_GAP_OTHER = 1 << 18,
    JM_GAP_ASSIGN = JM_GAP_COLON | JM_GAP_EQUALS
};

struct jm_token {
    uint32_t meaning; /* enum jm_meaning */
    uint32_t gap;     /* enum jm_gap: what stands before the token */
    uint16_t at;
    uint8_t type;
    bool joined;    /* one name with the token before: val_loss, valLoss, train/loss, rank0 */
    bool bracketed; /* inside (), [] */
    bool capital;
};

/* Edge tokens lie on both sides, so a rule may look this far past either end. */
#define JM_TOKEN_MARGIN 6

struct jm_tokens {
    struct jm_token *first, *end; /* end's gap is the line's last punctuation */
    struct jm_token store[JM_MOST_TOKENS + 2 * JM_TOKEN_MARGIN];
};

/* length is at most JM_LINE_HEAD. Which digit stands where makes no difference to the result. */
void jm_tokenize(const struct jm_vocabulary *vocabulary, const char *text, size_t length,
                 struct jm_tokens *tokens);

/* The length of the terminal escape sequence that text starts with. */
size_t jm_escape_length(const char *text, size_t length);

/* The integer that text starts with, thousands commas included; -1 if there is none or it is too large. */
int64_t jm_read_integer(const char *text, size_t length);

static inline bool jm_token_is_number(const struct jm_token *token) {
    return token->type >= JM_TOKEN_INTEGER;
}

/* Whether the gap before token holds nothing but what is allowed. */
static inline bool jm_gap_within(const struct jm_token *token, uint32_t allowed) {
    return (token->gap & ~allowed) == 0;
}

#endif
