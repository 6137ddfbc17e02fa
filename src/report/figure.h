/* Numbers and names as people read them. Each is returned by value: printf("%s", report_figure(j, 0).text).
 */
#ifndef JM_REPORT_FIGURE_H
#define JM_REPORT_FIGURE_H

#include <stddef.h>

struct report_figure {
    char text[40];
};

/* With that many decimals, or with more where three significant digits need them. NAN gives "n/a". */
struct report_figure report_figure(double value, int decimals);

/* The same for a figure of which estimated_share (0 to 1) is an estimate: no digit is finer than that
 * part's second. */
struct report_figure report_estimate(double value, int decimals, double estimated_share);

/* Two significant digits at most, for an error bar. */
struct report_figure report_margin(double value);

struct report_line {
    char text[1024];
};

/* Valid UTF-8 without control characters, fit for a terminal. */
struct report_line report_printable(const char *text);

/* Counts characters, not bytes. */
size_t report_width(const char *text);

/* How many bytes the first `width` characters take. */
size_t report_bytes_within(const char *text, size_t width);

#endif
