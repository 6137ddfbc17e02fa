/* A document's tables on a sheet. Text wraps, figures do not, and the titles come again on each page. */
#ifndef JM_PAPER_GRID_H
#define JM_PAPER_GRID_H

#include "paper/document.h"
#include "paper/sheet.h"

void paper_draw_table(struct sheet *sheet, const struct paper_block *table);

#endif
