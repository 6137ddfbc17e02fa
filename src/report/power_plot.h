/* Power over time. */
#ifndef JM_REPORT_POWER_PLOT_H
#define JM_REPORT_POWER_PLOT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Draws the part of a session's trace that a result covers, as SVG. The time axis starts at first_s. False
 * when memory is short. */
bool report_power_plot(FILE *out, const json_t *result, const json_t *trace, double first_s);

#endif
