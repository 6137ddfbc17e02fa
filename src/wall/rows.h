/* Splits text into rows of cells, as CSV does. */
#ifndef JM_WALL_ROWS_H
#define JM_WALL_ROWS_H

#include <stdbool.h>
#include <stddef.h>

enum { WALL_MOST_CELLS = 256, WALL_CELL_SIZE = 160 };

/* Copy it to come back to a place. */
struct wall_cursor {
    const char *at;
    size_t lines_passed;
    char delimiter; /* ' ' stands for any run of spaces and tabs */
};

struct wall_row {
    size_t line;
    size_t count;       /* without the empty cells at its end */
    bool is_unfinished; /* the text ends in it, with no line break */
    char cells[WALL_MOST_CELLS]
              [WALL_CELL_SIZE]; /* trimmed and unquoted; one that is too long ends in "..." */
};

/* Passes over empty rows. False at the end. */
bool wall_next_row(struct wall_cursor *cursor, struct wall_row *row);

/* "" beyond the row's end, and for column -1. */
static inline const char *wall_cell(const struct wall_row *row, int column) {
    return column >= 0 && (size_t)column < row->count ? row->cells[column] : "";
}

static inline bool wall_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Whatever is not ASCII counts as one. */
static inline bool wall_is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0;
}

static inline char wall_lower_case(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Whether a list of lower-case words with spaces between them has this one, in any case. "mar*" matches by
 * its start, and "*power" by its end. */
bool wall_word_is_in(const char *word, const char *list);

#endif
