/* A table of text, for a terminal or for Markdown. The first column names the rows. */
#ifndef JM_REPORT_TABLE_H
#define JM_REPORT_TABLE_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

#define TABLE_BOLD "\033[1m"
#define TABLE_FAINT "\033[2m"
#define TABLE_RED "\033[1;31m"
#define TABLE_GREEN "\033[1;32m"
#define TABLE_PLAIN "\033[0m"

struct table_cell {
    char text[256];
    char aside[24];    /* follows the text, fainter, and is aligned apart */
    const char *style; /* one of the above, or NULL */
    bool starts_group; /* in a title: a narrow terminal breaks the table here for preference */
};

/* Row 0 holds the titles. A column with nothing else in it is left out. */
struct table {
    size_t rows, columns;
    struct table_cell *cells; /* zeroed at first; the caller allocates and frees them */
};

struct table_cell *table_set(const struct table *table, size_t row, size_t column, const char *format, ...)
    JM_PRINTF(4, 5);

/* Columns that do not fit in `width` go below, with the first one again. */
void table_write_text(FILE *out, const struct table *table, size_t width, bool in_colour);

void table_write_markdown(FILE *out, const struct table *table);

/* Any text, so that it stays text within a line or a cell of Markdown. */
void markdown_write_text(FILE *out, const char *text);

#endif
