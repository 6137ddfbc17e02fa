#include "report/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "report/figure.h"

enum { GAP = 2 };

struct widths {
    size_t whole, aside; /* the first is 0 for an empty column; the second includes its space */
};

static struct table_cell *cell_at(const struct table *table, size_t row, size_t column) {
    return &table->cells[row * table->columns + column];
}

struct table_cell *table_set(const struct table *table, size_t row, size_t column, const char *format, ...) {
    struct table_cell *cell = cell_at(table, row, column);
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong when a file is in two targets */
    vsnprintf(cell->text, sizeof cell->text, format, arguments);
    va_end(arguments);
    jm_make_printable(cell->text);
    return cell;
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static struct widths widths_of(const struct table *table, size_t column) {
    size_t text = 0, aside = 0;
    for (size_t row = 1; row < table->rows; row++) {
        const struct table_cell *cell = cell_at(table, row, column);
        text = larger(text, report_width(cell->text));
        aside = larger(aside, cell->aside[0] != '\0' ? 1 + report_width(cell->aside) : 0);
    }
    return (struct widths){text > 0 ? larger(text + aside, report_width(cell_at(table, 0, column)->text)) : 0,
                           aside};
}

static size_t room_for(const struct table *table, size_t column) {
    const size_t width = widths_of(table, column).whole;
    return width > 0 ? GAP + width : 0;
}

static size_t room_for_group(const struct table *table, size_t column) {
    size_t room = room_for(table, column);
    while (++column < table->columns && !cell_at(table, 0, column)->starts_group) {
        room += room_for(table, column);
    }
    return room;
}

/* The first column that does not go on the lines that start with `first`. */
static size_t panel_end(const struct table *table, size_t first, size_t width) {
    const size_t names = room_for(table, 0);
    size_t used = names, column = first;
    for (; column < table->columns; column++) {
        const size_t needed =
            cell_at(table, 0, column)->starts_group ? room_for_group(table, column) : room_for(table, column);
        if (used > names && needed > 0 && used + needed > width) {
            break;
        }
        used += room_for(table, column);
    }
    return column;
}

/* Spaces wait until something follows them, so that no line ends in any. */
static void put(FILE *out, size_t *spaces, const char *text, const char *style) {
    if (text[0] != '\0') {
        fprintf(out, "%*s%s%s%s", (int)*spaces, "", style != NULL ? style : "", text,
                style != NULL ? TABLE_PLAIN : "");
        *spaces = 0;
    }
}

static void write_row(FILE *out, const struct table *table, size_t row, size_t first, size_t end,
                      bool in_colour) {
    const struct table_cell *name = cell_at(table, row, 0);
    size_t spaces = GAP;
    put(out, &spaces, name->text, !in_colour ? NULL : row == 0 ? TABLE_FAINT : TABLE_BOLD);
    spaces += widths_of(table, 0).whole - report_width(name->text);
    for (size_t column = first; column < end; column++) {
        const struct table_cell *cell = cell_at(table, row, column);
        const struct widths widths = widths_of(table, column);
        const size_t aside = row > 0 ? widths.aside : 0;
        if (widths.whole > 0) {
            spaces += GAP + widths.whole - aside - report_width(cell->text);
            put(out, &spaces, cell->text, !in_colour ? NULL : row == 0 ? TABLE_FAINT : cell->style);
            spaces += aside - report_width(cell->aside);
            put(out, &spaces, cell->aside, in_colour ? TABLE_FAINT : NULL);
        }
    }
    fputc('\n', out);
}

void table_write_text(FILE *out, const struct table *table, size_t width, bool in_colour) {
    for (size_t first = 1, end = 0; first < table->columns; first = end) {
        end = panel_end(table, first, width);
        fputs(first > 1 ? "\n" : "", out);
        for (size_t row = 0; row < table->rows; row++) {
            write_row(out, table, row, first, end, in_colour);
        }
    }
}

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) != 0;
}

void markdown_write_text(FILE *out, const char *text) {
    const struct report_line line = report_printable(text);
    for (const char *at = line.text; *at != '\0'; at++) {
        const bool is_inside_word = at > line.text && is_word_character(at[-1]) && is_word_character(at[1]);
        if (*at == '&' || (*at == '<' && at[1] != ' ' && at[1] != '=')) {
            fputs(*at == '&' ? "&amp;" : "&lt;", out);
        } else {
            fputs(strchr("\\|*`[]~$", *at) != NULL || (*at == '_' && !is_inside_word) ? "\\" : "", out);
            fputc(*at, out);
        }
    }
}

static void write_markdown_row(FILE *out, const struct table *table, size_t row) {
    for (size_t column = 0; column < table->columns; column++) {
        const struct table_cell *cell = cell_at(table, row, column);
        if (room_for(table, column) > 0) {
            fputs("| ", out);
            markdown_write_text(out, cell->text);
            fputs(cell->aside[0] != '\0' ? " " : "", out);
            markdown_write_text(out, cell->aside);
            fputc(' ', out);
        }
    }
    fputs("|\n", out);
}

void table_write_markdown(FILE *out, const struct table *table) {
    write_markdown_row(out, table, 0);
    for (size_t column = 0; column < table->columns; column++) {
        fputs(room_for(table, column) == 0 ? "" : column == 0 ? "|:---" : "|---:", out);
    }
    fputs("|\n", out);
    for (size_t row = 1; row < table->rows; row++) {
        write_markdown_row(out, table, row);
    }
}
