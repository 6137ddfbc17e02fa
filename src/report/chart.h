/* Charts as SVG, sized for the text width of a paper. */
#ifndef JM_REPORT_CHART_H
#define JM_REPORT_CHART_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct chart_series {
    const char *name;
    const double *values; /* one a bin; NAN leaves a gap */
    bool estimated;       /* drawn hatched */
};

/* Series stacked on one another over the same bins, so that the top edge is their total. All text is escaped
 * here, and may be NULL. */
struct chart {
    const char *title, *subtitle, *x_label, *y_label;
    const double *edges; /* bin_count + 1 of them, rising */
    size_t bin_count;
    const struct chart_series *series;
    size_t series_count;
    bool whole_x;          /* x counts something, so ticks fall on whole numbers */
    const char *rule_name; /* names a dashed line across the chart, or NULL for none */
    double rule_y;
};

void chart_write_svg(FILE *out, const struct chart *chart);

#endif
