/* What every chart has: a page, titles, a grid, two axes and the places of a legend. */
#ifndef JM_REPORT_FRAME_H
#define JM_REPORT_FRAME_H

#include <stdio.h>

#include "report/axis.h"

/* Text is escaped here, and may be NULL. */
struct frame {
    const char *title, *subtitle, *x_label, *y_label;
    struct axis x, y;
    size_t legend_count;
};

/* Places the axes, opens the page, and draws what lies under the data. */
void frame_begin(FILE *out, struct frame *frame);

void frame_draw_axes(FILE *out, const struct frame *frame);

/* Writes the name of one of the legend's entries, and gives the left middle of the 16 units for its symbol.
 */
void frame_name_entry(FILE *out, const struct frame *frame, size_t index, const char *name, double *x,
                      double *y);

#endif
