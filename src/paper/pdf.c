#include "paper/pdf.h"

#include <math.h>

#include "paper/charts.h"
#include "paper/grid.h"
#include "paper/type.h"

#define GAP 6.0
#define TILE_HEIGHT 54.0
#define FACT_COLUMN 112.0
#define LEAST_UNDER_HEADING 64.0

enum { TITLE_LINES = 6, FACT_LINES = 10, MOST_TILES_ACROSS = 4 };

static const struct sheet_style body_style = {8.8, SHEET_INK, false}, note_style = {7.5, SHEET_FAINT, false},
                                heading_style = {12, SHEET_INK, true};

static void draw_paragraph(struct sheet *sheet, struct sheet_style style, const char *text, bool is_warning) {
    const double indent = is_warning ? 10 : 0, leading = type_leading(style);
    sheet_make_room(sheet, leading * type_line_count(sheet, style, SHEET_SPAN - indent, 4, text));
    while (*text != '\0') {
        sheet_make_room(sheet, leading);
        if (is_warning) {
            sheet_box(sheet, SHEET_LEFT, sheet->y, 2, leading, SHEET_ESTIMATED, SHEET_ESTIMATED);
        }
        text = type_next_line(sheet, style, SHEET_LEFT + indent, sheet->y, SHEET_SPAN - indent, text);
        sheet->y += leading;
    }
    sheet->y += GAP;
}

static void draw_title(struct sheet *sheet, const struct paper_document *document) {
    type_line(sheet, (struct sheet_style){10, SHEET_MEASURED, true}, SHEET_LEFT, sheet->y + 10, TYPE_START,
              SHEET_SPAN, document->kind);
    sheet->y += 17;
    struct sheet_style style = {21, SHEET_INK, true};
    while (style.size > 11 && type_width(sheet, style, document->title) > SHEET_SPAN) {
        style.size--;
    }
    type_lines(sheet, style, SHEET_LEFT, sheet->y, SHEET_SPAN, TITLE_LINES, document->title);
    sheet->y += type_leading(style) * type_line_count(sheet, style, SHEET_SPAN, TITLE_LINES, document->title);
    draw_paragraph(sheet, (struct sheet_style){body_style.size, SHEET_FAINT, false}, document->subtitle,
                   false);
    sheet->y += GAP;
}

static void draw_heading(struct sheet *sheet, const char *text, const struct paper_block *next) {
    const double height = type_leading(heading_style) + GAP;
    sheet->y += 1.5 * GAP;
    sheet_make_room(sheet, height + (next != NULL && paper_is_chart(next) ? paper_chart_height(sheet, next)
                                                                          : LEAST_UNDER_HEADING));
    type_lines(sheet, heading_style, SHEET_LEFT, sheet->y, SHEET_SPAN, 1, text);
    sheet->y += height;
}

/* Smaller where it would not fit. */
static void draw_within(struct sheet *sheet, struct sheet_style style, double x, double y, double room,
                        const char *text) {
    style.size *= fmax(fmin(1, room / fmax(type_width(sheet, style, text), 1)), 0.4);
    type_line(sheet, style, x, y, TYPE_START, room, text);
}

static void draw_tiles(struct sheet *sheet, const struct paper_block *tiles) {
    const size_t count = tiles->cells.count / 3;
    const size_t across = count <= MOST_TILES_ACROSS ? count : MOST_TILES_ACROSS - 1;
    const double pitch = (SHEET_SPAN + GAP) / (double)across, room = pitch - GAP - 18;
    for (size_t i = 0; i < count; i++) {
        const char **cells = tiles->cells.at + 3 * i;
        const double x = SHEET_LEFT + pitch * (double)(i % across);
        const bool is_estimate = strstr(cells[1], " est.") != NULL;
        const enum sheet_colour fill = is_estimate ? SHEET_ESTIMATED_FILL : SHEET_PANEL;
        sheet_box(sheet, x, sheet->y, pitch - GAP, TILE_HEIGHT, fill, fill);
        draw_within(sheet, note_style, x + 9, sheet->y + 14, room, cells[0]);
        draw_within(sheet, (struct sheet_style){14, is_estimate ? SHEET_ESTIMATED : SHEET_INK, true}, x + 9,
                    sheet->y + 32, room, cells[1]);
        draw_within(sheet, note_style, x + 9, sheet->y + 45, room, cells[2]);
        sheet->y += (i + 1) % across == 0 || i + 1 == count ? TILE_HEIGHT + GAP : 0;
    }
    sheet->y += GAP;
}

static void draw_facts(struct sheet *sheet, const struct paper_block *facts) {
    const struct sheet_style label_style = {body_style.size, SHEET_FAINT, false};
    const double room = SHEET_SPAN - FACT_COLUMN, label_room = FACT_COLUMN - GAP;
    sheet_make_room(sheet, (type_leading(body_style) + 2) * (double)facts->cells.count / 2);
    for (const char **cell = facts->cells.at; cell < facts->cells.at + facts->cells.count; cell += 2) {
        const double height = type_leading(body_style) *
                              fmax(type_line_count(sheet, label_style, label_room, FACT_LINES, cell[0]),
                                   type_line_count(sheet, body_style, room, FACT_LINES, cell[1]));
        sheet_make_room(sheet, height);
        type_lines(sheet, label_style, SHEET_LEFT, sheet->y, label_room, FACT_LINES, cell[0]);
        type_lines(sheet, body_style, SHEET_LEFT + FACT_COLUMN, sheet->y, room, FACT_LINES, cell[1]);
        sheet->y += height + 2;
    }
    sheet->y += GAP;
}

static void draw_block(struct sheet *sheet, const struct paper_block *block, const struct paper_block *next) {
    switch (block->kind) {
    case PAPER_HEADING:
        draw_heading(sheet, block->text, next);
        break;
    case PAPER_PARAGRAPH:
    case PAPER_WARNING:
    case PAPER_NOTE:
        draw_paragraph(sheet, block->kind == PAPER_NOTE ? note_style : body_style, block->text,
                       block->kind == PAPER_WARNING);
        break;
    case PAPER_TILES:
        draw_tiles(sheet, block);
        break;
    case PAPER_FACTS:
        draw_facts(sheet, block);
        break;
    case PAPER_TABLE:
        paper_draw_table(sheet, block);
        break;
    case PAPER_BARS:
    case PAPER_SERIES:
        paper_draw_chart(sheet, block);
        break;
    }
}

static void draw_footers(struct sheet *sheet, const struct paper_document *document) {
    const double y = SHEET_BOTTOM + 26;
    for (size_t i = 0; i < sheet->pages.count; i++) {
        char number[96];
        snprintf(number, sizeof number, "joulemark %s  ·  page %zu of %zu", jm_version(), i + 1,
                 sheet->pages.count);
        sheet->page = sheet->pages.at[i];
        type_line(sheet, note_style, SHEET_LEFT, y, TYPE_START, 0.6 * SHEET_SPAN, document->title);
        type_line(sheet, note_style, SHEET_RIGHT, y, TYPE_END, 0.4 * SHEET_SPAN, number);
    }
}

static bool save(struct sheet *sheet, FILE *out) {
    if (sheet->error != HPDF_OK || HPDF_SaveToStream(sheet->pdf) != HPDF_OK) {
        return false;
    }
    for (HPDF_UINT32 left = HPDF_GetStreamSize(sheet->pdf); left > 0;) {
        HPDF_BYTE bytes[4096];
        HPDF_UINT32 length = left < sizeof bytes ? left : sizeof bytes;
        HPDF_ReadFromStream(sheet->pdf, bytes, &length);
        if (length == 0) {
            return false;
        }
        fwrite(bytes, 1, length, out);
        left -= length;
    }
    return true;
}

jm_status paper_write_pdf(FILE *out, const struct paper_document *document, size_t *undrawn) {
    struct sheet *sheet = sheet_new();
    if (sheet == NULL) {
        return jm_fail_memory();
    }
    HPDF_SetInfoAttr(sheet->pdf, HPDF_INFO_CREATOR, "joulemark " JOULEMARK_VERSION);
    type_title(sheet, document->title);
    draw_title(sheet, document);
    for (size_t i = 0; i < document->blocks.count; i++) {
        const struct paper_block *block = &document->blocks.at[i];
        draw_block(sheet, block, i + 1 < document->blocks.count ? block + 1 : NULL);
    }
    draw_footers(sheet, document);
    paper_fonts_finish(&sheet->fonts, sheet->pdf);
    *undrawn = sheet->undrawn;
    const jm_status status =
        save(sheet, out)
            ? JM_OK
            : jm_fail(JM_NO_MEMORY,
                      "libharu could not make the PDF (its error 0x%04lX); Markdown needs no libharu",
                      (unsigned long)sheet->error);
    sheet_free(sheet);
    return status;
}
