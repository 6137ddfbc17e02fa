/* Characters that the built-in font lacks, drawn as outlines from the machine's own fonts. Fontconfig and
 * FreeType are loaded when the first such character comes, and may be absent. */
#ifndef JM_PAPER_FALLBACK_H
#define JM_PAPER_FALLBACK_H

#include <hpdf.h>
#include <stdbool.h>
#include <stdint.h>

struct paper_fallback;

/* NULL when memory is short. */
struct paper_fallback *paper_fallback_new(void);
void paper_fallback_free(struct paper_fallback *fallback);

/* In ems; negative if no font has the character. */
double paper_fallback_width(struct paper_fallback *fallback, uint32_t character);

/* Fills it with the page's colour. False if no font has it. */
bool paper_fallback_draw(struct paper_fallback *fallback, uint32_t character, HPDF_Page page, double x,
                         double y, double size);

#endif
