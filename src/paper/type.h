/* Sets text in any script on a sheet, so that it can be searched and copied. Text is valid UTF-8. */
#ifndef JM_PAPER_TYPE_H
#define JM_PAPER_TYPE_H

#include "paper/sheet.h"

/* From one baseline to the next. */
static inline double type_leading(struct sheet_style style) {
    return 1.42 * style.size;
}

double type_width(struct sheet *sheet, struct sheet_style style, const char *text);

enum type_anchor { TYPE_START, TYPE_MIDDLE, TYPE_END };

/* One line with its baseline at y. Where it is wider than `room`, an ellipsis replaces its middle. */
void type_line(struct sheet *sheet, struct sheet_style style, double x, double y, enum type_anchor anchor,
               double room, const char *text);

/* Draws the first line that the text makes in that room, with its top at y. Returns the rest. */
const char *type_next_line(struct sheet *sheet, struct sheet_style style, double x, double y, double room,
                           const char *text);

/* All its lines, from y down, but no more than most_lines: the last is then shortened. */
void type_lines(struct sheet *sheet, struct sheet_style style, double x, double y, double room,
                int most_lines, const char *text);

int type_line_count(struct sheet *sheet, struct sheet_style style, double room, int most_lines,
                    const char *text);

/* Gives the PDF the title that a viewer shows. */
void type_title(struct sheet *sheet, const char *text);

#endif
