#include "paper/fonts.h"

#include <stdio.h>

#include "base/array.h"

/* The build names the files, so that no machine needs them at run time. */
#define EMBED(name, path)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" #name "_end:\n.popsection");          \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses): a name */                                                 \
    extern const HPDF_BYTE name[] __attribute__((visibility("hidden"))),                                     \
        name##_end[] __attribute__((visibility("hidden")))

EMBED(paper_regular_font, PAPER_REGULAR_FONT);
EMBED(paper_bold_font, PAPER_BOLD_FONT);

enum { FIRST_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, LAST_SURROGATE = 0xDFFF, MOST_IN_A_SECTION = 100 };

/* The tag, six capitals, marks the font as a subset. */
static HPDF_Font load(HPDF_Doc pdf, const HPDF_BYTE *bytes, const HPDF_BYTE *end, char *tag) {
    const HPDF_UINT length = (HPDF_UINT)((uintptr_t)end - (uintptr_t)bytes);
    HPDF_Stream stream = HPDF_MemStream_New(pdf->mmgr, length + 1);
    if (stream == NULL || HPDF_Stream_Write(stream, bytes, length) != HPDF_OK ||
        HPDF_Stream_Seek(stream, 0, HPDF_SEEK_SET) != HPDF_OK) {
        HPDF_Stream_Free(stream);
        return NULL;
    }
    HPDF_FontDef definition = HPDF_TTFontDef_Load(pdf->mmgr, stream, HPDF_TRUE);
    if (definition == NULL || HPDF_List_Add(pdf->fontdef_list, definition) != HPDF_OK) {
        HPDF_FontDef_Free(definition);
        return NULL;
    }
    HPDF_TTFontDef_SetTagName(definition, tag);
    return HPDF_GetFont(pdf, definition->base_font, "UTF-8");
}

bool paper_fonts_load(struct paper_fonts *fonts, HPDF_Doc pdf) {
    if (HPDF_UseUTFEncodings(pdf) != HPDF_OK) {
        return false;
    }
    fonts->regular = load(pdf, paper_regular_font, paper_regular_font_end, (char[]){"JOULEA"});
    fonts->bold = load(pdf, paper_bold_font, paper_bold_font_end, (char[]){"JOULEB"});
    return fonts->regular != NULL && fonts->bold != NULL;
}

static HPDF_FontDef definition_of(HPDF_Font font) {
    return ((HPDF_FontAttr)font->attr)->fontdef;
}

bool paper_font_has(HPDF_Font font, uint32_t character) {
    return character < UINT16_MAX &&
           HPDF_TTFontDef_GetGlyphid(definition_of(font), (HPDF_UINT16)character) != 0;
}

double paper_font_width(HPDF_Font font, uint16_t code) {
    HPDF_FontDef definition = definition_of(font);
    return HPDF_TTFontDef_GetGidWidth(definition, HPDF_TTFontDef_GetGlyphid(definition, code)) / 1000.0;
}

uint16_t paper_fonts_blank_code(struct paper_fonts *fonts, uint32_t character) {
    uint32_t code = character;
    if (character >= UINT16_MAX || paper_font_has(fonts->regular, character)) {
        for (code = FIRST_SURROGATE; code < LAST_SURROGATE; code++) {
            if (fonts->meanings[code] == 0 || fonts->meanings[code] == character) {
                break;
            }
        }
    }
    fonts->meanings[code] = code == LAST_SURROGATE ? 0xFFFD : character;
    return (uint16_t)code;
}

static unsigned word_at(const HPDF_BYTE *bytes) {
    return (unsigned)bytes[0] << 8 | bytes[1];
}

/* A glyph may be made of others. False if all its parts were kept already. */
static bool keep_parts(HPDF_TTFontDefAttr font, const HPDF_BYTE *file, unsigned glyph) {
    enum { HEADER = 10, WIDE_OFFSETS = 0x1, SCALE = 0x8, MORE = 0x20, TWO_SCALES = 0x40, MATRIX = 0x80 };
    const __typeof__(font->glyph_tbl) *glyphs = &font->glyph_tbl; /* its type was renamed in 2.4 */
    const size_t unit = font->header.index_to_loc_format == 0 ? 2 : 1;
    const HPDF_BYTE *at = file + glyphs->base_offset + unit * glyphs->offsets[glyph];
    const bool has_parts = glyphs->offsets[glyph + 1] > glyphs->offsets[glyph] && word_at(at) == UINT16_MAX;
    bool has_added = false;
    at += HEADER;
    for (unsigned flags = has_parts ? MORE : 0; flags & MORE;) {
        flags = word_at(at);
        has_added |= !glyphs->flgs[word_at(at + 2)];
        glyphs->flgs[word_at(at + 2)] = 1;
        at += (flags & WIDE_OFFSETS ? 8 : 6) + (flags & SCALE        ? 2
                                                : flags & TWO_SCALES ? 4
                                                : flags & MATRIX     ? 8
                                                                     : 0);
    }
    return has_added;
}

/* libharu 2.3 embeds the parts of a used glyph, but not the parts of those. */
static void keep_all_parts(HPDF_Font font, const HPDF_BYTE *file) {
    HPDF_TTFontDefAttr tables = definition_of(font)->attr;
    for (bool has_added = true; has_added;) {
        has_added = false;
        for (unsigned glyph = 0; glyph < tables->num_glyphs; glyph++) {
            has_added |= tables->glyph_tbl.flgs[glyph] && keep_parts(tables, file, glyph);
        }
    }
}

static void write_meaning(HPDF_Stream out, unsigned code, unsigned character) {
    char line[32];
    if (character <= UINT16_MAX) {
        snprintf(line, sizeof line, "<%04X> <%04X>\n", code, character);
    } else {
        snprintf(line, sizeof line, "<%04X> <%04X%04X>\n", code,
                 FIRST_SURROGATE + ((character - 0x10000) >> 10), LOW_SURROGATE + (character & 0x3FF));
    }
    HPDF_Stream_WriteStr(out, line);
}

void paper_fonts_finish(const struct paper_fonts *fonts, HPDF_Doc pdf) {
    keep_all_parts(fonts->regular, paper_regular_font);
    keep_all_parts(fonts->bold, paper_bold_font);
    HPDF_Dict map = HPDF_DictStream_New(pdf->mmgr, pdf->xref);
    if (map == NULL) {
        return;
    }
    map->filter = HPDF_STREAM_FILTER_FLATE_DECODE;
    HPDF_Stream_WriteStr(map->stream,
                         "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n"
                         "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def\n"
                         "/CMapName /Adobe-Identity-UCS def\n/CMapType 2 def\n"
                         "1 begincodespacerange\n<0000> <FFFF>\nendcodespacerange\n");
    for (unsigned code = 0; code <= UINT16_MAX;) {
        unsigned section[MOST_IN_A_SECTION], count = 0;
        for (; code <= UINT16_MAX && count < MOST_IN_A_SECTION; code++) {
            section[count] = code;
            count += fonts->meanings[code] != 0;
        }
        HPDF_Stream_WriteUInt(map->stream, count);
        HPDF_Stream_WriteStr(map->stream, " beginbfchar\n");
        for (unsigned i = 0; i < count; i++) {
            write_meaning(map->stream, section[i], fonts->meanings[section[i]]);
        }
        HPDF_Stream_WriteStr(map->stream, "endbfchar\n");
    }
    HPDF_Stream_WriteStr(map->stream, "endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n");
    HPDF_Dict_Add(fonts->regular, "ToUnicode", map);
    HPDF_Dict_Add(fonts->bold, "ToUnicode", map);
}
