#include "report/paragraph.h"

#include <string.h>

#include "report/figure.h"

/* How many bytes of text go on a line with that much room: whole words, and at least one. */
static size_t line_length(const char *text, size_t room) {
    const size_t fitting = report_bytes_within(text, room);
    if (text[fitting] == '\0') {
        return fitting;
    }
    for (size_t length = fitting; length > 0; length--) {
        if (text[length] == ' ') {
            return length;
        }
    }
    return strcspn(text, " ");
}

void report_paragraph(FILE *out, const char *label, size_t indent, size_t width, const char *text) {
    size_t column = report_width(label);
    fputs(label, out);
    if (column > 0 && column >= indent) {
        fputc('\n', out);
        column = 0;
    }
    do {
        text += strspn(text, " ");
        const size_t length = line_length(text, width > indent ? width - indent : 1);
        fprintf(out, "%*s%.*s\n", (int)(indent - column), "", (int)length, text);
        text += length;
        column = 0;
    } while (*text != '\0');
}
