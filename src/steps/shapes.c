#include "steps/shapes.h"

#include "base/array.h"

#define LONGEST_CLUE ((size_t)4)
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Every line that matters holds one of these, in any case. '0' is any digit. At most 64 characters in all. */
static const char *const CLUES[] = {"tep", "iter", "itr", "tch", "upd",  "up.", "0/",
                                    "0 /", "0it",  "0]",  "0\t", "val",  "tes", "sav",
                                    "ckp", "poc",  "oss", "sum", "0 of", "sec", "eta"};

void jm_shapes_init(struct jm_shapes *shapes) {
    jm_vocabulary_init(&shapes->vocabulary);
    memset(&shapes->clues, 0, sizeof shapes->clues);
    for (size_t i = 0; i < JM_SHAPE_SLOTS; i++) {
        shapes->known[i].hash = 0;
        shapes->known[i].facts = JM_NO_FACTS;
    }
    uint64_t bit = 1;
    for (size_t i = 0; i < JM_COUNT_OF(CLUES); i++) {
        shapes->clues.starts |= bit;
        for (const char *c = CLUES[i]; *c != '\0'; c++, bit <<= 1) {
            shapes->clues.letters[(unsigned char)*c] |= bit;
            shapes->clues.ends |= c[1] == '\0' ? bit : 0;
        }
    }
    for (int c = 0; c < 26; c++) {
        shapes->clues.letters['A' + c] = shapes->clues.letters['a' + c];
    }
    for (int c = 1; c < 10; c++) {
        shapes->clues.letters['0' + c] = shapes->clues.letters['0'];
    }
}

/* Shift-and search for all clues at once, in both halves of the line side by side. Adding is one instruction
 * with the shift, and it carries only after a match. */
static bool has_clue(const struct jm_shapes *shapes, const char *text, size_t length) {
    const size_t half = length > LONGEST_CLUE ? (length + LONGEST_CLUE) / 2 : length;
    const unsigned char *front = (const unsigned char *)text;
    const unsigned char *back = front + length - half;
    uint64_t in_front = 0;
    uint64_t in_back = 0;
    uint64_t matched = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < half; i++) {
        in_front = (in_front * 2 + shapes->clues.starts) & shapes->clues.letters[front[i]];
        in_back = (in_back * 2 + shapes->clues.starts) & shapes->clues.letters[back[i]];
        matched |= in_front | in_back;
    }
    return (matched & shapes->clues.ends) != 0;
}

/* Numbers alone, as under a table's heading. */
static bool may_be_row(const char *text, size_t length) {
    size_t at = 0;
    while (at < length && ((text[at] | 0x20) < 'a' || (text[at] | 0x20) > 'z' || text[at] == 'e')) {
        at++;
    }
    return at == length;
}

/* Turns each digit among eight bytes into '0'. */
static uint64_t without_digits(uint64_t bytes) {
    const uint64_t offset = bytes ^ EACH_BYTE('0');
    const uint64_t digits = ~(((offset & EACH_BYTE(0x7f)) + EACH_BYTE(0x76)) | offset) & EACH_BYTE(0x80);
    return bytes & ~((digits >> 3) - (digits >> 7));
}

static uint64_t mix(uint64_t hash, uint64_t bytes) {
    hash = (hash ^ without_digits(bytes)) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t shape_hash(const char *text, size_t length) {
    uint64_t hash = UINT64_C(0x2545f4914f6cdd1d) * (length + 1);
    uint64_t bytes = 0;
    if (length < sizeof bytes) {
        memcpy(&bytes, text, length);
        return mix(hash, bytes);
    }
    for (size_t at = 0; at + sizeof bytes < length; at += sizeof bytes) {
        memcpy(&bytes, text + at, sizeof bytes);
        hash = mix(hash, bytes);
    }
    memcpy(&bytes, text + length - sizeof bytes, sizeof bytes);
    return mix(hash, bytes);
}

const struct jm_facts *jm_shapes_read(struct jm_shapes *shapes, const char *text, size_t length) {
    const uint64_t hash = shape_hash(text, length);
    const size_t slot = hash % JM_SHAPE_SLOTS;
    if (shapes->known[slot].hash != hash) {
        shapes->known[slot].hash = hash;
        shapes->known[slot].facts = JM_NO_FACTS;
        if (has_clue(shapes, text, length) || may_be_row(text, length)) {
            jm_tokenize(&shapes->vocabulary, text, length, &shapes->tokens);
            shapes->known[slot].facts = jm_read_facts(&shapes->tokens, text);
        }
    }
    return &shapes->known[slot].facts;
}
