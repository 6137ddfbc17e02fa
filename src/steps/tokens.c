#include "steps/tokens.h"

#include <string.h>

/* Integers stay exact in JSON readers that use doubles. */
#define LARGEST_INTEGER INT64_C(999999999999999)

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

static bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

static size_t skip_digits(const char *text, size_t at, size_t length) {
    while (at < length && is_digit(text[at])) {
        at++;
    }
    return at;
}

static size_t integer_length(const char *text, size_t length) {
    size_t end = skip_digits(text, 0, length);
    if (end == 0 || end > 3) {
        return end;
    }
    while (end < length && text[end] == ',' && skip_digits(text, end + 1, length) == end + 4) {
        end += 4;
    }
    return end;
}

int64_t jm_read_integer(const char *text, size_t length) {
    const size_t end = integer_length(text, length);
    int64_t value = 0;
    for (size_t i = 0; i < end; i++) {
        value = text[i] == ',' ? value : value * 10 + (text[i] - '0');
        if (value > LARGEST_INTEGER) {
            return -1;
        }
    }
    return end > 0 ? value : -1;
}

size_t jm_escape_length(const char *text, size_t length) {
    size_t end = 2;
    if (length > 1 && text[1] == '[') {
        while (end < length && text[end] >= ' ' && text[end] < '@') {
            end++;
        }
        end++;
    } else if (length > 1 && text[1] == ']') {
        while (end < length && text[end] != '\a' && text[end] != '\033') {
            end++;
        }
        end += end < length && text[end] == '\a';
    } else if (length > 1 && text[1] == '(') {
        end++;
    }
    return end < length ? end : length;
}

static size_t number_length(const char *text, size_t length, uint8_t *type) {
    const size_t whole = integer_length(text, length);
    size_t end = whole;
    if (end + 1 < length && text[end] == '.' && is_digit(text[end + 1])) {
        end = skip_digits(text, end + 1, length);
    }
    if (end + 2 < length && (text[end] | 0x20) == 'e' && (text[end + 1] == '-' || text[end + 1] == '+') &&
        is_digit(text[end + 2])) {
        end = skip_digits(text, end + 2, length);
    }
    *type = end == whole ? JM_TOKEN_INTEGER : JM_TOKEN_REAL;
    return end;
}

/* A capital starts a new word: GlobalStep, CTCLoss. */
static size_t word_length(const char *text, size_t length) {
    size_t end = 0;
    while (end < length && is_upper(text[end])) {
        end++;
    }
    if (end > 2 && end + 1 < length && is_lower(text[end]) && is_lower(text[end + 1])) {
        return end - 1;
    }
    while (end < length && is_lower(text[end])) {
        end++;
    }
    return end;
}

static uint32_t gap_of(const char *text, size_t length) {
    static const uint32_t GAPS[128] = {
        [' '] = JM_GAP_SPACE,  ['\b'] = JM_GAP_SPACE,     ['\t'] = JM_GAP_TAB,  [':'] = JM_GAP_COLON,
        ['='] = JM_GAP_EQUALS, ['/'] = JM_GAP_SLASH,      ['['] = JM_GAP_OPEN,  ['('] = JM_GAP_OPEN,
        [']'] = JM_GAP_CLOSE,  [')'] = JM_GAP_CLOSE,      ['"'] = JM_GAP_QUOTE, ['\''] = JM_GAP_QUOTE,
        [','] = JM_GAP_COMMA,  [';'] = JM_GAP_COMMA,      ['|'] = JM_GAP_PIPE,  ['%'] = JM_GAP_PERCENT,
        ['-'] = JM_GAP_DASH,   ['_'] = JM_GAP_UNDERSCORE, ['.'] = JM_GAP_DOT,   ['#'] = JM_GAP_HASH,
        ['{'] = JM_GAP_BRACE,  ['?'] = JM_GAP_QUESTION,   ['}'] = JM_GAP_BRACE,
    };
    const unsigned char c = (unsigned char)text[0];
    const unsigned char next = length > 1 ? (unsigned char)text[1] : 0;
    if (c == 0xe2 && length > 2 && next >= 0x94 && next <= 0x96) {
        const bool upright = next == 0x94 && ((unsigned char)text[2] & 0xfe) == 0x82;
        return upright ? JM_GAP_PIPE : JM_GAP_BAR; /* box drawing and block elements */
    }
    if (c == '[' && (next == '=' || next == '>' || next == '#' || next == '.')) {
        return JM_GAP_BAR | JM_GAP_OPEN;
    }
    const bool leader = c == '.' && length >= 5 && memcmp(text, ".....", 5) == 0; /* in a list of settings */
    if (leader || (c == '=' && next == '=')) {
        return JM_GAP_OTHER;
    }
    if (c >= 0x80) {
        return c >= 0xc0 && !(c == 0xc2 && next == 0xa0) ? JM_GAP_OTHER : JM_GAP_SPACE;
    }
    return GAPS[c] != 0 ? GAPS[c] : JM_GAP_OTHER;
}

static size_t read_token(const struct jm_vocabulary *vocabulary, const char *text, size_t length,
                         struct jm_token *token) {
    if (is_digit(text[0])) {
        return number_length(text, length, &token->type);
    }
    const size_t letters = word_length(text, length);
    token->meaning = jm_word_meaning(vocabulary, text, letters);
    token->type = token->meaning & JM_WORD_NAN ? JM_TOKEN_REAL : JM_TOKEN_WORD;
    token->capital = is_upper(text[0]);
    return letters;
}

void jm_tokenize(const struct jm_vocabulary *vocabulary, const char *text, size_t length,
                 struct jm_tokens *tokens) {
    const uint32_t joiners = JM_GAP_UNDERSCORE | JM_GAP_DOT | JM_GAP_SLASH | JM_GAP_DASH;
    memset(tokens->store, 0, JM_TOKEN_MARGIN * sizeof *tokens->store);
    struct jm_token *token = tokens->first = tokens->store + JM_TOKEN_MARGIN;
    uint32_t gap = 0;
    size_t gap_bytes = 0;
    int depth = 0;
    size_t at = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (at < length && token < tokens->first + JM_MOST_TOKENS) {
        const char c = text[at];
        if (c == '\033') {
            at += jm_escape_length(text + at, length - at);
        } else if (is_lower(c) || is_upper(c) || is_digit(c)) {
            const bool joined = token > tokens->first && gap_bytes <= 1 && (gap & ~joiners) == 0;
            *token =
                (struct jm_token){.gap = gap, .at = (uint16_t)at, .joined = joined, .bracketed = depth > 0};
            at += read_token(vocabulary, text + at, length - at, token++);
            gap = 0;
            gap_bytes = 0;
        } else {
            const uint32_t mark = gap_of(text + at, length - at);
            depth += (mark & JM_GAP_OPEN ? 1 : 0) - (mark & JM_GAP_CLOSE && depth > 0 ? 1 : 0);
            gap |= mark;
            gap_bytes++;
            at++;
        }
    }
    memset(token, 0, JM_TOKEN_MARGIN * sizeof *token);
    token->gap = gap;
    tokens->end = token;
}
