#include "paper/fallback.h"

#include <dlfcn.h>
#include <fontconfig/fontconfig.h>
#include <ft2build.h>
#include FT_FREETYPE_H
#include FT_OUTLINE_H

#include "base/array.h"

#define FONTCONFIG_CALLS(X)                                                                                  \
    X(FcInitLoadConfigAndFonts)                                                                              \
    X(FcConfigDestroy)                                                                                       \
    X(FcNameParse)                                                                                           \
    X(FcConfigSubstitute)                                                                                    \
    X(FcPatternDestroy)                                                                                      \
    X(FcFontSort)                                                                                            \
    X(FcFontSetDestroy)                                                                                      \
    X(FcPatternGetCharSet) X(FcPatternGetString) X(FcPatternGetInteger) X(FcCharSetHasChar)
#define FREETYPE_CALLS(X)                                                                                    \
    X(FT_Init_FreeType) X(FT_Done_FreeType) X(FT_New_Face) X(FT_Load_Char) X(FT_Outline_Decompose)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name */
#define DECLARE(name) __typeof__(name) *name;

struct paper_fallback {
    FONTCONFIG_CALLS(DECLARE)
    FREETYPE_CALLS(DECLARE)
    bool was_tried;
    FcConfig *config;
    FcFontSet *fonts; /* best first */
    FT_Library freetype;
    FT_Face *faces; /* for each font, once it is needed; NULL while there are no fonts */
};

struct paper_fallback *paper_fallback_new(void) {
    return calloc(1, sizeof(struct paper_fallback));
}

static bool find_call(void *library, const char *name, void *pointer) {
    void *address = library != NULL ? dlsym(library, name) : NULL;
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

/* The libraries stay loaded: Fontconfig keeps caches for the whole process. */
static bool find_calls(struct paper_fallback *self) {
    bool found = true;
#define FIND(name) found = find_call(library, #name, &self->name) && found;
    void *library = dlopen("libfontconfig.so.1", RTLD_NOW | RTLD_LOCAL);
    FONTCONFIG_CALLS(FIND)
    library = dlopen("libfreetype.so.6", RTLD_NOW | RTLD_LOCAL);
    FREETYPE_CALLS(FIND)
    return found;
}

static void list_fonts(struct paper_fallback *self) {
    self->was_tried = true;
    if (!find_calls(self) || self->FT_Init_FreeType(&self->freetype) != 0) {
        return;
    }
    self->config = self->FcInitLoadConfigAndFonts();
    FcPattern *wish = self->FcNameParse((const FcChar8 *)"sans-serif:regular:roman:outline=true:color=false");
    if (self->config != NULL && wish != NULL &&
        self->FcConfigSubstitute(self->config, wish, FcMatchPattern)) {
        FcResult outcome;
        self->fonts = self->FcFontSort(self->config, wish, FcFalse, NULL, &outcome);
    }
    if (wish != NULL) {
        self->FcPatternDestroy(wish);
    }
    if (self->fonts != NULL) {
        self->faces = calloc((size_t)self->fonts->nfont + 1, sizeof(FT_Face));
    }
}

static FT_Face face_with(struct paper_fallback *self, int number, uint32_t character) {
    const FcPattern *font = self->fonts->fonts[number];
    FcCharSet *characters;
    FcChar8 *path;
    int index;
    if (self->FcPatternGetCharSet(font, FC_CHARSET, 0, &characters) != FcResultMatch ||
        !self->FcCharSetHasChar(characters, character)) {
        return NULL;
    }
    if (self->faces[number] == NULL && self->FcPatternGetString(font, FC_FILE, 0, &path) == FcResultMatch &&
        self->FcPatternGetInteger(font, FC_INDEX, 0, &index) == FcResultMatch &&
        self->FT_New_Face(self->freetype, (const char *)path, index, &self->faces[number]) != 0) {
        self->faces[number] = NULL;
    }
    return self->faces[number];
}

/* The face whose glyph slot now holds the character's outline, or NULL. */
static FT_Face load(struct paper_fallback *self, uint32_t character) {
    if (!self->was_tried) {
        list_fonts(self);
    }
    for (int i = 0; self->faces != NULL && i < self->fonts->nfont; i++) {
        FT_Face face = face_with(self, i, character);
        if (face != NULL && FT_IS_SCALABLE(face) && !FT_HAS_COLOR(face) &&
            self->FT_Load_Char(face, character, FT_LOAD_NO_SCALE) == 0 &&
            face->glyph->format == FT_GLYPH_FORMAT_OUTLINE) {
            return face;
        }
    }
    return NULL;
}

double paper_fallback_width(struct paper_fallback *fallback, uint32_t character) {
    FT_Face face = load(fallback, character);
    return face != NULL ? (double)face->glyph->metrics.horiAdvance / face->units_per_EM : -1;
}

struct pen {
    HPDF_Page page;
    double x, y, scale;
    FT_Vector at;
};

static HPDF_Point place(const struct pen *pen, const FT_Vector *point, const FT_Vector *towards, double way) {
    return (HPDF_Point){
        (float)(pen->x + pen->scale * ((double)point->x + way * (double)(towards->x - point->x))),
        (float)(pen->y + pen->scale * ((double)point->y + way * (double)(towards->y - point->y)))};
}

static int move_to(const FT_Vector *to, void *context) {
    struct pen *pen = context;
    const HPDF_Point point = place(pen, to, to, 0);
    pen->at = *to;
    return HPDF_Page_MoveTo(pen->page, point.x, point.y) != HPDF_OK;
}

static int line_to(const FT_Vector *to, void *context) {
    struct pen *pen = context;
    const HPDF_Point point = place(pen, to, to, 0);
    pen->at = *to;
    return HPDF_Page_LineTo(pen->page, point.x, point.y) != HPDF_OK;
}

static int curve(struct pen *pen, HPDF_Point first, HPDF_Point second, const FT_Vector *to) {
    const HPDF_Point end = place(pen, to, to, 0);
    pen->at = *to;
    return HPDF_Page_CurveTo(pen->page, first.x, first.y, second.x, second.y, end.x, end.y) != HPDF_OK;
}

/* PDF has cubic curves only. */
static int conic_to(const FT_Vector *control, const FT_Vector *to, void *context) {
    struct pen *pen = context;
    return curve(pen, place(pen, &pen->at, control, 2.0 / 3), place(pen, to, control, 2.0 / 3), to);
}

static int cubic_to(const FT_Vector *first, const FT_Vector *second, const FT_Vector *to, void *context) {
    struct pen *pen = context;
    return curve(pen, place(pen, first, first, 0), place(pen, second, second, 0), to);
}

bool paper_fallback_draw(struct paper_fallback *fallback, uint32_t character, HPDF_Page page, double x,
                         double y, double size) {
    static const FT_Outline_Funcs strokes = {move_to, line_to, conic_to, cubic_to, 0, 0};
    FT_Face face = load(fallback, character);
    if (face != NULL && face->glyph->outline.n_contours > 0) {
        struct pen pen = {.page = page, .x = x, .y = y, .scale = size / face->units_per_EM};
        fallback->FT_Outline_Decompose(&face->glyph->outline, &strokes, &pen);
        if (HPDF_Page_GetGMode(page) == HPDF_GMODE_PATH_OBJECT) {
            HPDF_Page_Fill(page);
        }
    }
    return face != NULL;
}

void paper_fallback_free(struct paper_fallback *fallback) {
    if (fallback == NULL) {
        return;
    }
    if (fallback->freetype != NULL) {
        fallback->FT_Done_FreeType(fallback->freetype);
    }
    if (fallback->fonts != NULL) {
        fallback->FcFontSetDestroy(fallback->fonts);
    }
    if (fallback->config != NULL) {
        fallback->FcConfigDestroy(fallback->config);
    }
    free(fallback->faces);
    free(fallback);
}
