#include "paper/sheet.h"

#define EDGE_THICKNESS 0.6F

static void note_error(HPDF_STATUS error, HPDF_STATUS detail, void *context) {
    struct sheet *sheet = context;
    (void)detail;
    sheet->error = sheet->error != HPDF_OK ? sheet->error : error;
}

static void add_page(struct sheet *sheet) {
    HPDF_Page page = HPDF_AddPage(sheet->pdf);
    sheet->y = SHEET_TOP;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of handles */
    if (page == NULL || !jm_array_push(&sheet->pages, page)) {
        note_error(HPDF_FAILD_TO_ALLOC_MEM, 0, sheet);
        return;
    }
    sheet->page = page;
    HPDF_Page_SetWidth(page, SHEET_WIDTH);
    HPDF_Page_SetHeight(page, SHEET_HEIGHT);
}

struct sheet *sheet_new(void) {
    struct sheet *sheet = calloc(1, sizeof *sheet);
    if (sheet == NULL) {
        return NULL;
    }
    sheet->fallback = paper_fallback_new();
    sheet->pdf = HPDF_New(note_error, sheet);
    if (sheet->fallback != NULL && sheet->pdf != NULL &&
        HPDF_SetCompressionMode(sheet->pdf, HPDF_COMP_ALL) == HPDF_OK &&
        paper_fonts_load(&sheet->fonts, sheet->pdf)) {
        add_page(sheet);
    }
    if (sheet->page == NULL) {
        sheet_free(sheet);
        return NULL;
    }
    return sheet;
}

void sheet_free(struct sheet *sheet) {
    HPDF_Free(sheet->pdf);
    paper_fallback_free(sheet->fallback);
    jm_array_free(&sheet->pages);
    free(sheet);
}

bool sheet_make_room(struct sheet *sheet, double height) {
    const bool turns = sheet->y + height > SHEET_BOTTOM && sheet->y > SHEET_TOP;
    if (turns) {
        add_page(sheet);
    }
    return turns;
}

static float channel(enum sheet_colour colour, int shift) {
    return (float)(((unsigned)colour >> shift) & 0xFF) / 255;
}

static void use_pen(struct sheet *sheet, float thickness, enum sheet_colour colour) {
    HPDF_Page_SetRGBStroke(sheet->page, channel(colour, 16), channel(colour, 8), channel(colour, 0));
    HPDF_Page_SetLineWidth(sheet->page, thickness);
}

void sheet_use_colour(struct sheet *sheet, enum sheet_colour colour) {
    HPDF_Page_SetRGBFill(sheet->page, channel(colour, 16), channel(colour, 8), channel(colour, 0));
}

void sheet_line(struct sheet *sheet, double x1, double y1, double x2, double y2, double thickness,
                enum sheet_colour colour) {
    use_pen(sheet, (float)thickness, colour);
    HPDF_Page_MoveTo(sheet->page, (float)x1, (float)(SHEET_HEIGHT - y1));
    HPDF_Page_LineTo(sheet->page, (float)x2, (float)(SHEET_HEIGHT - y2));
    HPDF_Page_Stroke(sheet->page);
}

void sheet_box(struct sheet *sheet, double x, double y, double width, double height, enum sheet_colour fill,
               enum sheet_colour edge) {
    sheet_use_colour(sheet, fill);
    use_pen(sheet, EDGE_THICKNESS, edge);
    HPDF_Page_Rectangle(sheet->page, (float)x, (float)(SHEET_HEIGHT - y - height), (float)width,
                        (float)height);
    HPDF_Page_FillStroke(sheet->page);
}

void sheet_dot(struct sheet *sheet, double x, double y, double radius, enum sheet_colour fill,
               enum sheet_colour edge) {
    sheet_use_colour(sheet, fill);
    use_pen(sheet, EDGE_THICKNESS, edge);
    HPDF_Page_Circle(sheet->page, (float)x, (float)(SHEET_HEIGHT - y), (float)radius);
    HPDF_Page_FillStroke(sheet->page);
}
