#ifndef JM_REPORT_PARAGRAPH_H
#define JM_REPORT_PARAGRAPH_H

#include <stddef.h>
#include <stdio.h>

/* Writes the label, then the text from column `indent` on, broken between words to fit `width` columns. */
void report_paragraph(FILE *out, const char *label, size_t indent, size_t width, const char *text);

#endif
