#include "paper/plain.h"

#include "report/figure.h"
#include "report/paragraph.h"
#include "report/table.h"

enum { LABEL_COLUMN = 22, WIDEST_PROSE = 100, WIDEST_CELL = 40 };

static void markdown_between(FILE *out, const char *before, const char *text, const char *after) {
    fputs(before, out);
    /* The escaper takes a line's worth at a time. */
    for (struct report_line part; *text != '\0'; text += strlen(part.text)) {
        part = report_printable(text);
        markdown_write_text(out, part.text);
    }
    fputs(after, out);
}

static void markdown_table(FILE *out, const struct paper_block *table) {
    const size_t columns = strlen(table->columns);
    for (size_t first = 0; first < table->cells.count; first += columns) {
        for (size_t column = 0; column < columns; column++) {
            if (paper_column_is_used(table, column)) {
                markdown_between(out, "| ", table->cells.at[first + column], " ");
            }
        }
        fputs("|\n", out);
        for (size_t column = 0; first == 0 && column < columns; column++) {
            if (paper_column_is_used(table, column)) {
                fputs(table->columns[column] == 'l' ? "|:---" : "|---:", out);
            }
        }
        fputs(first == 0 ? "|\n" : "", out);
    }
}

static void markdown_list(FILE *out, const struct paper_block *list) {
    const size_t step = list->kind == PAPER_TILES ? 3 : 2;
    for (const char **cell = list->cells.at; cell < list->cells.at + list->cells.count; cell += step) {
        markdown_between(out, "- **", cell[0], ":** ");
        markdown_between(out, "", cell[1], "");
        if (step == 3 && cell[2][0] != '\0') {
            markdown_between(out, " (", cell[2], ")");
        }
        fputc('\n', out);
    }
}

void paper_write_markdown(FILE *out, const struct paper_document *document) {
    markdown_between(out, "# ", document->kind, ": ");
    /* A closing # would be taken for a part of the heading's markup. */
    const size_t length = strlen(document->title);
    markdown_between(out, "", document->title,
                     length > 0 && document->title[length - 1] == '#' ? " #\n\n" : "\n\n");
    markdown_between(out, "", document->subtitle, "\n");
    for (size_t i = 0; i < document->blocks.count; i++) {
        const struct paper_block *block = &document->blocks.at[i];
        if (paper_is_chart(block)) {
            continue;
        }
        fputc('\n', out);
        if (block->kind == PAPER_TABLE) {
            markdown_table(out, block);
        } else if (block->kind == PAPER_TILES || block->kind == PAPER_FACTS) {
            markdown_list(out, block);
        } else {
            markdown_between(out,
                             block->kind == PAPER_HEADING   ? "## "
                             : block->kind == PAPER_WARNING ? "> **Warning:** "
                                                            : "",
                             block->text, "\n");
        }
    }
}

static void align_left(const struct table *table, size_t column) {
    size_t widest = 0;
    for (size_t row = 0; row < table->rows; row++) {
        const size_t width = report_width(table->cells[row * table->columns + column].text);
        widest = width > widest ? width : widest;
    }
    for (size_t row = 0; row < table->rows; row++) {
        const struct table_cell cell = table->cells[row * table->columns + column];
        table_set(table, row, column, "%s%*s", cell.text, (int)(widest - report_width(cell.text)), "");
    }
}

static bool text_table(FILE *out, const struct paper_block *block, size_t width) {
    const size_t columns = strlen(block->columns);
    const struct table table = {block->cells.count / columns, columns,
                                calloc(block->cells.count + 1, sizeof *table.cells)};
    if (table.cells == NULL) {
        return false;
    }
    for (size_t i = 0; i < block->cells.count; i++) {
        const char *text = block->cells.at[i];
        const size_t characters = report_width(text);
        if (characters <= WIDEST_CELL) {
            table_set(&table, i / columns, i % columns, "%s", text);
        } else {
            /* Long names tend to differ at their ends. */
            table_set(&table, i / columns, i % columns, "%.*s…%s",
                      (int)report_bytes_within(text, WIDEST_CELL / 2 - 1), text,
                      text + report_bytes_within(text, characters - WIDEST_CELL / 2));
        }
    }
    for (size_t column = 1; column < columns; column++) {
        if (block->columns[column] == 'l' && paper_column_is_used(block, column)) {
            align_left(&table, column);
        }
    }
    table_write_text(out, &table, width, false);
    free(table.cells);
    return true;
}

static void text_list(FILE *out, const struct paper_block *list, size_t width) {
    const size_t step = list->kind == PAPER_TILES ? 3 : 2;
    for (const char **cell = list->cells.at; cell < list->cells.at + list->cells.count; cell += step) {
        char label[sizeof(struct report_line) + 2];
        snprintf(label, sizeof label, "  %s", report_printable(cell[0]).text);
        if (step == 3 && cell[2][0] != '\0') {
            fprintf(out, "%s%*s%s (%s)\n", label, LABEL_COLUMN - (int)report_width(label), "", cell[1],
                    cell[2]);
        } else {
            report_paragraph(out, label, LABEL_COLUMN, width, cell[1]);
        }
    }
}

bool paper_write_text(FILE *out, const struct paper_document *document, size_t width) {
    const size_t prose = width < WIDEST_PROSE ? width : WIDEST_PROSE;
    fprintf(out, "%s: %s\n", document->kind, document->title);
    report_paragraph(out, "", 0, prose, document->subtitle);
    for (size_t i = 0; i < document->blocks.count; i++) {
        const struct paper_block *block = &document->blocks.at[i];
        if (paper_is_chart(block)) {
            continue;
        }
        fputc('\n', out);
        if (block->kind == PAPER_TABLE) {
            if (!text_table(out, block, width)) {
                return false;
            }
        } else if (block->kind == PAPER_TILES || block->kind == PAPER_FACTS) {
            text_list(out, block, prose);
        } else if (block->kind == PAPER_HEADING) {
            fprintf(out, "%s\n", block->text);
        } else if (block->kind == PAPER_WARNING) {
            report_paragraph(out, "  Warning:", strlen("  Warning: "), prose, block->text);
        } else {
            report_paragraph(out, "", 2, prose, block->text);
        }
    }
    return true;
}
