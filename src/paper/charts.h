/* A document's charts, with their legends and captions. */
#ifndef JM_PAPER_CHARTS_H
#define JM_PAPER_CHARTS_H

#include "paper/document.h"
#include "paper/sheet.h"

double paper_chart_height(struct sheet *sheet, const struct paper_block *chart);
void paper_draw_chart(struct sheet *sheet, const struct paper_block *chart);

#endif
