/* A report's content, apart from its format. One document gives the PDF, the Markdown and the plain text. */
#ifndef JM_PAPER_DOCUMENT_H
#define JM_PAPER_DOCUMENT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/array.h"
#include "base/error.h"
#include "paper/paper.h"

enum paper_kind {
    PAPER_HEADING,
    PAPER_PARAGRAPH,
    PAPER_NOTE,    /* small print under a table */
    PAPER_WARNING, /* a paragraph that must not be missed */
    PAPER_TILES,   /* the headline figures: cells in threes of label, figure and remark */
    PAPER_FACTS,   /* cells in twos of label and text */
    PAPER_TABLE,   /* the first row of cells holds the titles */
    PAPER_BARS,
    PAPER_SERIES
};

/* A bar, or a point of a series. In joules. */
struct paper_mark {
    const char *label;  /* of a bar */
    const char *figure; /* its value in words */
    double x;           /* of a point */
    double value, low, high;
    double q1, q3; /* of a bar that sums up several values; else equal */
    bool is_estimate;
};

struct paper_block {
    enum paper_kind kind;
    const char *text;    /* a chart's caption */
    const char *columns; /* a letter for each: l for text, r for figures */
    const char *x_title, *y_title;
    JM_ARRAY(const char *) cells;
    JM_ARRAY(struct paper_mark) marks;
};

static inline bool paper_is_chart(const struct paper_block *block) {
    return block->kind == PAPER_BARS || block->kind == PAPER_SERIES;
}

/* A zeroed one is empty. Once memory has run short, it takes nothing more and says so in is_incomplete. */
struct paper_document {
    const char *kind, *title, *subtitle;
    JM_ARRAY(struct paper_block) blocks;
    JM_ARRAY(char *) texts;
    bool is_incomplete;
};

/* Valid UTF-8 on one line, which lasts as long as the document. */
const char *paper_text(struct paper_document *document, const char *format, ...) JM_PRINTF(2, 3);

void paper_add(struct paper_document *document, struct paper_block block);

#define paper_say(document, of_kind, ...)                                                                    \
    paper_add(document, (struct paper_block){.kind = (of_kind), .text = paper_text(document, __VA_ARGS__)})

/* Starts a table. Its titles are separated by '|'. */
void paper_table(struct paper_document *document, const char *columns, const char *titles);

/* These add to the latest block. */
void paper_add_cell(struct paper_document *document, const char *text);
void paper_add_mark(struct paper_document *document, struct paper_mark mark);

#define paper_cell(document, ...) paper_add_cell(document, paper_text(document, __VA_ARGS__))

/* Whether a table has anything in that column but its title. One that has not is left out. */
bool paper_column_is_used(const struct paper_block *table, size_t column);

#endif
