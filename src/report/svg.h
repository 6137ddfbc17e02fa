/* The pieces of an SVG page. */
#ifndef JM_REPORT_SVG_H
#define JM_REPORT_SVG_H

#include <stddef.h>
#include <stdio.h>

/* Opens a white page. title is for screen readers. */
void svg_begin(FILE *out, double width, double height, const char *title);
void svg_end(FILE *out);

/* Any bytes are safe in text, and NULL draws nothing. What passes `most` characters gives way to an ellipsis.
 * attributes is SVG, and is not escaped. */
void svg_text(FILE *out, double x, double y, const char *attributes, const char *text, size_t most);

void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *attributes);

/* Colours that colour-blind readers can tell apart. They repeat after twelve. */
const char *svg_colour(size_t index);

#endif
