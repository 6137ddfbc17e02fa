/* An axis with round ticks. */
#ifndef JM_REPORT_AXIS_H
#define JM_REPORT_AXIS_H

#include <stdbool.h>

#include "report/figure.h"

struct axis {
    double low, high;       /* its values */
    double low_at, high_at; /* where on the page they lie */
    double first_tick, step;
    int tick_count;
};

/* Spans low to high with at most `intervals` steps of 1, 2 or 5 times a power of ten, none below least_step.
 * With round_up it ends on a tick. The caller sets low_at and high_at. */
struct axis axis_over(double low, double high, int intervals, double least_step, bool round_up);

double axis_position(const struct axis *axis, double value);
double axis_tick(const struct axis *axis, int index);
struct report_figure axis_tick_label(const struct axis *axis, int index);

#endif
