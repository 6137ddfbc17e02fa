/* A document without its charts, whose figures its tables hold too. */
#ifndef JM_PAPER_PLAIN_H
#define JM_PAPER_PLAIN_H

#include <stdio.h>

#include "paper/document.h"

void paper_write_markdown(FILE *out, const struct paper_document *document);

/* For a terminal that wide. False when memory is short. */
bool paper_write_text(FILE *out, const struct paper_document *document, size_t width);

#endif
