/* The built-in fonts, and the table that tells a PDF reader which character each of their codes stands for.
 * libharu can do neither through its front door: it reads fonts from files only, and writes a table that many
 * readers reject. */
#ifndef JM_PAPER_FONTS_H
#define JM_PAPER_FONTS_H

#include <hpdf.h>
#include <stdbool.h>
#include <stdint.h>

/* A code is 16 bits. It is the character itself wherever that fits, and else one of the surrogates. */
struct paper_fonts {
    HPDF_Font regular, bold;
    uint32_t meanings[UINT16_MAX + 1]; /* by code; 0 while unused */
};

/* False leaves its error with the PDF. */
bool paper_fonts_load(struct paper_fonts *fonts, HPDF_Doc pdf);

bool paper_font_has(HPDF_Font font, uint32_t character);

/* In ems. */
double paper_font_width(HPDF_Font font, uint16_t code);

/* A code that has no glyph, and that a reader copies as this character. */
uint16_t paper_fonts_blank_code(struct paper_fonts *fonts, uint32_t character);

/* Call it last, before saving. */
void paper_fonts_finish(const struct paper_fonts *fonts, HPDF_Doc pdf);

#endif
