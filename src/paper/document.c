#include "paper/document.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

const char *paper_text(struct paper_document *document, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    const bool is_made = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    if (is_made && jm_array_push(&document->texts, text)) {
        return jm_make_printable(text);
    }
    free(is_made ? text : NULL);
    document->is_incomplete = true;
    return "";
}

void paper_add(struct paper_document *document, struct paper_block block) {
    document->is_incomplete = document->is_incomplete || !jm_array_push(&document->blocks, block);
}

void paper_table(struct paper_document *document, const char *columns, const char *titles) {
    paper_add(document, (struct paper_block){.kind = PAPER_TABLE, .columns = columns});
    while (*titles != '\0') {
        const size_t length = strcspn(titles, "|");
        paper_cell(document, "%.*s", (int)length, titles);
        titles += length + (titles[length] == '|');
    }
}

void paper_add_cell(struct paper_document *document, const char *text) {
    document->is_incomplete =
        document->is_incomplete || !jm_array_push(&jm_array_last(&document->blocks)->cells, text);
}

void paper_add_mark(struct paper_document *document, struct paper_mark mark) {
    document->is_incomplete =
        document->is_incomplete || !jm_array_push(&jm_array_last(&document->blocks)->marks, mark);
}

bool paper_column_is_used(const struct paper_block *table, size_t column) {
    const size_t columns = strlen(table->columns);
    for (size_t i = columns + column; i < table->cells.count; i += columns) {
        if (table->cells.at[i][0] != '\0') {
            return true;
        }
    }
    return column == 0;
}

void paper_document_free(struct paper_document *document) {
    if (document == NULL) {
        return;
    }
    for (size_t i = 0; i < document->blocks.count; i++) {
        jm_array_free(&document->blocks.at[i].cells);
        jm_array_free(&document->blocks.at[i].marks);
    }
    for (size_t i = 0; i < document->texts.count; i++) {
        free(document->texts.at[i]);
    }
    jm_array_free(&document->blocks);
    jm_array_free(&document->texts);
    free(document);
}
