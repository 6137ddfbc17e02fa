#include "report/figure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Outside this range a row of zeros says less than an exponent. */
#define SMALLEST_PLAIN 1e-12
#define LARGEST_PLAIN 1e18

/* The decimals that show so many significant digits; below 0 for tens and hundreds. It lets printf round
 * first, since 99.96 becomes 100. */
static int decimals_for(double value, int digits) {
    char scientific[32];
    snprintf(scientific, sizeof scientific, "%.*e", digits - 1, value);
    const char *exponent = strchr(scientific, 'e');
    return exponent == NULL ? 0 : digits - 1 - (int)strtol(exponent + 1, NULL, 10);
}

static struct report_figure with_decimals(double value, int decimals) {
    struct report_figure figure;
    if (!isfinite(value) || value == 0) {
        snprintf(figure.text, sizeof figure.text, "%s", value == 0 ? "0" : "n/a");
    } else if (fabs(value) < SMALLEST_PLAIN || fabs(value) > LARGEST_PLAIN) {
        snprintf(figure.text, sizeof figure.text, "%.2g", value);
    } else if (decimals < 0) {
        const double quantum = pow(10, -decimals);
        snprintf(figure.text, sizeof figure.text, "%.0f", round(value / quantum) * quantum);
    } else {
        snprintf(figure.text, sizeof figure.text, "%.*f", decimals, value);
    }
    return figure;
}

struct report_figure report_estimate(double value, int decimals, double estimated_share) {
    const int for_three_digits = decimals_for(value, 3);
    int shown = for_three_digits > decimals ? for_three_digits : decimals;
    if (estimated_share > 0) {
        const int known = decimals_for(value * estimated_share, 2);
        shown = known < shown ? known : shown;
    }
    return with_decimals(value, shown);
}

struct report_figure report_figure(double value, int decimals) {
    return report_estimate(value, decimals, 0);
}

struct report_figure report_margin(double value) {
    struct report_figure figure = with_decimals(value, decimals_for(value, 2));
    if (strchr(figure.text, '.') != NULL && strchr(figure.text, 'e') == NULL) {
        char *last = figure.text + strlen(figure.text) - 1;
        if (*last == '0') {
            last[last[-1] == '.' ? -1 : 0] = '\0';
        }
    }
    return figure;
}

struct report_line report_printable(const char *text) {
    struct report_line line;
    jm_copy_text(line.text, sizeof line.text, text);
    jm_make_printable(line.text);
    return line;
}

static bool starts_character(char byte) {
    return ((unsigned char)byte & 0xC0) != 0x80;
}

size_t report_width(const char *text) {
    size_t width = 0;
    for (; *text != '\0'; text++) {
        width += starts_character(*text);
    }
    return width;
}

size_t report_bytes_within(const char *text, size_t width) {
    size_t bytes = 0;
    for (size_t seen = 0; text[bytes] != '\0'; bytes++) {
        seen += starts_character(text[bytes]);
        if (seen > width) {
            break;
        }
    }
    return bytes;
}
