/* The pages of a PDF, and drawing on them. Positions are points from a page's top left corner. */
#ifndef JM_PAPER_SHEET_H
#define JM_PAPER_SHEET_H

#include "base/array.h"
#include "paper/fallback.h"
#include "paper/fonts.h"

/* A4, with margins that also fit US Letter. */
#define SHEET_WIDTH 595.0
#define SHEET_HEIGHT 842.0
#define SHEET_LEFT 56.0
#define SHEET_RIGHT (SHEET_WIDTH - SHEET_LEFT)
#define SHEET_SPAN (SHEET_RIGHT - SHEET_LEFT)
#define SHEET_TOP 58.0
#define SHEET_BOTTOM 776.0

/* Blue and orange stay apart for colour-blind readers; shape and words repeat what they say. */
enum sheet_colour {
    SHEET_INK = 0x1B2430,
    SHEET_FAINT = 0x566170,
    SHEET_RULE = 0xD9DEE5,
    SHEET_PANEL = 0xF2F5F8,
    SHEET_WHITE = 0xFFFFFF,
    SHEET_MEASURED = 0x1F5FA8,
    SHEET_MEASURED_FILL = 0x9DC0E8,
    SHEET_ESTIMATED = 0xA85400,
    SHEET_ESTIMATED_FILL = 0xFDF1E1
};

struct sheet_style {
    double size;
    enum sheet_colour colour;
    bool is_bold;
};

struct sheet {
    HPDF_Doc pdf;
    JM_ARRAY(HPDF_Page) pages;
    HPDF_Page page;
    double y; /* where the next thing goes */
    int figure_count;
    size_t undrawn; /* characters that no font had */
    HPDF_STATUS error;
    struct paper_fallback *fallback;
    struct paper_fonts fonts;
};

/* With its first page; NULL if that fails. Later failures gather in `error`. */
struct sheet *sheet_new(void);
void sheet_free(struct sheet *sheet);

/* Turns the page unless that much fits on this one, and says whether it did. */
bool sheet_make_room(struct sheet *sheet, double height);

void sheet_use_colour(struct sheet *sheet, enum sheet_colour colour);
void sheet_line(struct sheet *sheet, double x1, double y1, double x2, double y2, double thickness,
                enum sheet_colour colour);
void sheet_box(struct sheet *sheet, double x, double y, double width, double height, enum sheet_colour fill,
               enum sheet_colour edge);
void sheet_dot(struct sheet *sheet, double x, double y, double radius, enum sheet_colour fill,
               enum sheet_colour edge);

#endif
