#ifndef JM_PAPER_PDF_H
#define JM_PAPER_PDF_H

#include <stdio.h>

#include "paper/document.h"

/* `undrawn` gets how many characters are shown as boxes, for want of a font. */
jm_status paper_write_pdf(FILE *out, const struct paper_document *document, size_t *undrawn);

#endif
