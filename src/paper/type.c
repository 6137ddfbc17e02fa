#include "paper/type.h"

#include <fribidi.h>
#include <math.h>

#define BOX_WIDTH 0.8 /* in ems, of the box that stands for a character with no font */
#define SLACK 0.01

enum { LONGEST_LINE = 512, ELLIPSIS = 0x2026, FIRST_JOINED_FORM = 0xFB50 };

struct line {
    FriBidiChar at[LONGEST_LINE];
    int count;
};

static FriBidiChar next_character(const char **text) {
    const unsigned char *bytes = (const unsigned char *)*text;
    const int length = bytes[0] < 0x80 ? 1 : bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    FriBidiChar character = length == 1 ? bytes[0] : bytes[0] & (0xFFU >> (length + 1));
    for (int i = 1; i < length; i++) {
        character = character << 6 | (bytes[i] & 0x3FU);
    }
    *text += length;
    return character;
}

/* Joiners, direction marks and variation selectors. */
static bool is_unseen(FriBidiChar character) {
    const FriBidiCharType type = fribidi_get_bidi_type(character);
    return FRIBIDI_IS_EXPLICIT_OR_BN(type) || FRIBIDI_IS_ISOLATE(type) || (character & ~0xFU) == 0xFE00;
}

/* NULL where neither built-in font has it. */
static HPDF_Font font_for(const struct sheet *sheet, struct sheet_style style, FriBidiChar character) {
    if (style.is_bold && paper_font_has(sheet->fonts.bold, character)) {
        return sheet->fonts.bold;
    }
    return paper_font_has(sheet->fonts.regular, character) ? sheet->fonts.regular : NULL;
}

static double advance(struct sheet *sheet, struct sheet_style style, FriBidiChar character) {
    if (is_unseen(character)) {
        return 0;
    }
    HPDF_Font font = font_for(sheet, style, character);
    const double ems = font != NULL ? paper_font_width(font, (uint16_t)character)
                                    : paper_fallback_width(sheet->fallback, character);
    return style.size * (ems >= 0 ? ems : BOX_WIDTH);
}

double type_width(struct sheet *sheet, struct sheet_style style, const char *text) {
    double width = 0;
    while (*text != '\0') {
        width += advance(sheet, style, next_character(&text));
    }
    return width;
}

/* libharu takes each code in the form of UTF-8. */
static char *put_code(char *to, unsigned code) {
    if (code >= 0x800) {
        *to++ = (char)(0xE0 | code >> 12);
        *to++ = (char)(0x80 | (code >> 6 & 0x3F));
    } else if (code >= 0x80) {
        *to++ = (char)(0xC0 | code >> 6);
    }
    *to++ = (char)(code >= 0x80 ? 0x80 | (code & 0x3F) : code);
    *to = '\0';
    return to;
}

static void show(struct sheet *sheet, HPDF_Font font, double size, double x, double y, double stretch,
                 HPDF_TextRenderingMode mode, const char *codes) {
    HPDF_Page_BeginText(sheet->page);
    HPDF_Page_SetFontAndSize(sheet->page, font, (float)size);
    HPDF_Page_SetTextRenderingMode(sheet->page, mode);
    HPDF_Page_SetTextMatrix(sheet->page, (float)stretch, 0, 0, 1, (float)x, (float)(SHEET_HEIGHT - y));
    HPDF_Page_ShowText(sheet->page, codes);
    HPDF_Page_EndText(sheet->page);
}

/* An outline or a box, under invisible text of the same width. */
static double draw_foreign(struct sheet *sheet, struct sheet_style style, double x, double y,
                           FriBidiChar shown, FriBidiChar meant) {
    const double width = advance(sheet, style, shown);
    if (!is_unseen(shown) &&
        !paper_fallback_draw(sheet->fallback, shown, sheet->page, x, SHEET_HEIGHT - y, style.size)) {
        sheet_box(sheet, x + 0.15 * width, y - 0.7 * style.size, 0.7 * width, 0.7 * style.size, SHEET_WHITE,
                  style.colour);
        sheet_use_colour(sheet, style.colour);
        sheet->undrawn++;
    }
    const uint16_t code = paper_fonts_blank_code(&sheet->fonts, meant);
    char codes[4];
    put_code(codes, code);
    const double stretch = fmax(width / (style.size * paper_font_width(sheet->fonts.regular, code)), SLACK);
    show(sheet, sheet->fonts.regular, style.size, x, y, stretch, HPDF_INVISIBLE, codes);
    return width;
}

static void draw(struct sheet *sheet, struct sheet_style style, double x, double y, const struct line *line) {
    /* Hebrew and Arabic come back in the order of drawing, and Arabic in its joined forms. */
    FriBidiChar shown[LONGEST_LINE];
    FriBidiStrIndex origins[LONGEST_LINE];
    FriBidiParType direction = FRIBIDI_PAR_LTR;
    if (line->count == 0) {
        return;
    }
    if (fribidi_log2vis(line->at, line->count, &direction, shown, NULL, origins, NULL) == 0) {
        sheet->error = HPDF_FAILD_TO_ALLOC_MEM;
        return;
    }
    sheet_use_colour(sheet, style.colour);
    for (int i = 0; i < line->count;) {
        HPDF_Font font = font_for(sheet, style, shown[i]);
        if (font == NULL || is_unseen(shown[i])) {
            x += draw_foreign(sheet, style, x, y, shown[i], line->at[origins[i]]);
            i++;
            continue;
        }
        char codes[3 * LONGEST_LINE + 1] = "", *end = codes;
        const double start = x;
        for (; i < line->count && font_for(sheet, style, shown[i]) == font && !is_unseen(shown[i]); i++) {
            sheet->fonts.meanings[shown[i]] = shown[i] >= FIRST_JOINED_FORM ? line->at[origins[i]] : shown[i];
            end = put_code(end, shown[i]);
            x += advance(sheet, style, shown[i]);
        }
        show(sheet, font, style.size, start, y, 1, HPDF_FILL, codes);
    }
}

/* Adds characters while they fit in the room, and returns their width. */
static double take(struct sheet *sheet, struct sheet_style style, double room, int most, const char **text,
                   struct line *line) {
    double width = 0;
    for (const char *after = *text; **text != '\0' && line->count < most; *text = after) {
        const FriBidiChar character = next_character(&after);
        const double wider = width + advance(sheet, style, character);
        if (wider > room + SLACK && line->count > 0) {
            break;
        }
        width = wider;
        line->at[line->count++] = character;
    }
    return width;
}

void type_line(struct sheet *sheet, struct sheet_style style, double x, double y, enum type_anchor anchor,
               double room, const char *text) {
    struct line line = {0};
    const char *rest = text;
    double width = take(sheet, style, room, LONGEST_LINE, &rest, &line);
    if (*rest != '\0') {
        line.count = 0;
        rest = text;
        width =
            take(sheet, style, room / 2, LONGEST_LINE / 2, &rest, &line) + advance(sheet, style, ELLIPSIS);
        line.at[line.count++] = ELLIPSIS;
        for (double left = type_width(sheet, style, rest); *rest != '\0' && width + left > room;) {
            left -= advance(sheet, style, next_character(&rest));
        }
        width += take(sheet, style, room - width, LONGEST_LINE, &rest, &line);
    }
    draw(sheet, style, x - width * anchor / 2, y, &line);
}

/* Breaks at the last space, else after the last slash or underscore, else anywhere. Never after a hyphen,
 * which readers drop when they copy. */
static const char *break_line(struct sheet *sheet, struct sheet_style style, double room, const char *text,
                              struct line *line) {
    const char *rest = text;
    line->count = 0;
    take(sheet, style, room, LONGEST_LINE, &rest, line);
    if (*rest != '\0' && *rest != ' ') {
        int kept = line->count, after_joint = 0;
        for (; kept > line->count / 3 && line->at[kept - 1] != ' '; kept--) {
            const bool is_joint = line->at[kept - 1] == '/' || line->at[kept - 1] == '_';
            after_joint = after_joint == 0 && is_joint ? kept : after_joint;
        }
        if (kept == line->count / 3) {
            kept = after_joint > 0 ? after_joint : line->count - (kept > 0 && rest[-1] == '-');
        }
        line->count = kept;
        for (rest = text; kept > 0; kept--) {
            next_character(&rest);
        }
    }
    return rest + strspn(rest, " ");
}

const char *type_next_line(struct sheet *sheet, struct sheet_style style, double x, double y, double room,
                           const char *text) {
    struct line line = {0};
    const char *rest = break_line(sheet, style, room, text, &line);
    draw(sheet, style, x, y + style.size, &line);
    return rest;
}

void type_lines(struct sheet *sheet, struct sheet_style style, double x, double y, double room,
                int most_lines, const char *text) {
    for (int i = 1; i < most_lines && *text != '\0'; i++) {
        text = type_next_line(sheet, style, x, y, room, text);
        y += type_leading(style);
    }
    type_line(sheet, style, x, y + style.size, TYPE_START, room, text);
}

int type_line_count(struct sheet *sheet, struct sheet_style style, double room, int most_lines,
                    const char *text) {
    struct line line = {0};
    int count = 0;
    do {
        text = break_line(sheet, style, room, text, &line);
    } while (++count < most_lines && *text != '\0');
    return count;
}

void type_title(struct sheet *sheet, const char *text) {
    /* UTF-16 with its byte-order mark. */
    HPDF_BYTE bytes[2 * LONGEST_LINE + 4] = {0xFE, 0xFF};
    HPDF_UINT length = 2;
    while (*text != '\0' && length < 2 * LONGEST_LINE) {
        FriBidiChar unit = next_character(&text);
        if (unit > UINT16_MAX) {
            bytes[length++] = (HPDF_BYTE)(0xD8 | (unit - 0x10000) >> 18);
            bytes[length++] = (HPDF_BYTE)((unit - 0x10000) >> 10);
            unit = 0xDC00 | (unit & 0x3FF);
        }
        bytes[length++] = (HPDF_BYTE)(unit >> 8);
        bytes[length++] = (HPDF_BYTE)unit;
    }
    if (sheet->pdf->info != NULL) {
        HPDF_Dict_Add(sheet->pdf->info, "Title", HPDF_Binary_New(sheet->pdf->mmgr, bytes, length));
    }
}
