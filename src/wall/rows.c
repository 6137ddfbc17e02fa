#include "wall/rows.h"

#include <string.h>

#include "base/text.h"

/* Beyond this, a quote is taken for a stray one. */
#define LONGEST_QUOTE 2048

static bool is_blank(char c, char delimiter) {
    return (c == ' ' || c == '\t') && (c != delimiter || delimiter == ' ');
}

static bool ends_cell(char c, char delimiter) {
    return c == '\0' || c == '\n' || c == delimiter || (delimiter == ' ' && c == '\t');
}

/* NULL unless a quote closes the cell. */
static const char *closing_quote(const char *opening, char delimiter) {
    for (const char *at = opening + 1; *at != '\0' && at - opening < LONGEST_QUOTE; at++) {
        if (*at == '\n' && *opening != '"') {
            return NULL;
        }
        if (at[0] == *opening && at[1] == *opening) {
            at++;
        } else if (*at == *opening) {
            const char *after = at + 1;
            while (!ends_cell(*after, delimiter) && is_blank(*after, delimiter)) {
                after++;
            }
            return ends_cell(*after, delimiter) ? at : NULL;
        }
    }
    return NULL;
}

static void store(char *cell, const char *from, const char *to) {
    size_t length = 0;
    for (; from < to && length < WALL_CELL_SIZE - 4; from++) {
        const char c = (char)(*from == '\n' || *from == '\t' ? ' ' : *from);
        if (c != ' ' || length > 0) {
            cell[length++] = c;
        }
    }
    while (from < to && *from == ' ') {
        from++;
    }
    jm_copy_text(cell + length, 4, from < to ? "..." : "");
    jm_make_printable(jm_trim(cell));
}

static void take_cell(struct wall_cursor *cursor, char *cell) {
    const char *from = cursor->at;
    while (is_blank(*from, cursor->delimiter)) {
        from++;
    }
    /* ="..." is how an export keeps a spreadsheet from changing a value. */
    const char *opening = from + (from[0] == '=');
    const char *closing =
        *opening == '"' || *opening == '\'' ? closing_quote(opening, cursor->delimiter) : NULL;
    for (cursor->at = from; closing != NULL && cursor->at < closing; cursor->at++) {
        cursor->lines_passed += *cursor->at == '\n';
    }
    while (!ends_cell(*cursor->at, cursor->delimiter)) {
        cursor->at++;
    }
    /* So is a leading apostrophe. */
    store(cell, closing != NULL ? opening + 1 : from + (*from == '\''),
          closing != NULL ? closing : cursor->at);
}

bool wall_next_row(struct wall_cursor *cursor, struct wall_row *row) {
    row->count = 0;
    while (row->count == 0 && *cursor->at != '\0') {
        row->line = cursor->lines_passed + 1;
        char end = cursor->delimiter;
        for (size_t column = 0; end != '\0' && end != '\n'; column++) {
            /* Surplus cells all land in the last. */
            const size_t place = column < WALL_MOST_CELLS ? column : WALL_MOST_CELLS - 1;
            take_cell(cursor, row->cells[place]);
            row->count = row->cells[place][0] != '\0' ? place + 1 : row->count;
            end = *cursor->at;
            cursor->at += end != '\0';
        }
        cursor->lines_passed++;
        row->is_unfinished = end == '\0';
    }
    return row->count > 0;
}

static bool starts_alike(const char *word, const char *lower_case, size_t length) {
    size_t i = 0;
    while (i < length && wall_lower_case(word[i]) == lower_case[i]) {
        i++;
    }
    return i == length;
}

bool wall_word_is_in(const char *word, const char *list) {
    const size_t length = strlen(word);
    while (*list != '\0') {
        size_t size = 1;
        while (list[size] != ' ' && list[size] != '\0') {
            size++;
        }
        const bool any_start = list[0] == '*', any_end = list[size - 1] == '*';
        const size_t stem = size - any_start - any_end;
        if ((any_start || any_end ? length >= stem : length == stem) &&
            starts_alike(any_start ? word + length - stem : word, list + any_start, stem)) {
            return true;
        }
        list += size + (list[size] == ' ');
    }
    return false;
}
