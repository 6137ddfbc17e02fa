#include "report/svg.h"

#include <stdint.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "report/figure.h"

static void write_escaped(FILE *out, const char *raw, size_t most) {
    const struct report_line line = report_printable(raw);
    const bool cut = report_width(line.text) > most;
    const size_t length = report_bytes_within(line.text, cut ? most - 1 : most);
    for (size_t i = 0; i < length; i++) {
        const char *at = line.text + i;
        if (strchr("&<>\"", *at) != NULL) {
            fprintf(out, "&#%d;", *at);
        } else if (jm_starts_with(at, "\xEF\xBF\xBE") || jm_starts_with(at, "\xEF\xBF\xBF")) {
            /* Valid UTF-8, but not XML. */
            fputc('?', out);
            i += 2;
        } else {
            fputc(*at, out);
        }
    }
    fputs(cut ? "…" : "", out);
}

void svg_begin(FILE *out, double width, double height, const char *title) {
    fprintf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\""
        " font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" fill=\"#222\" role=\"img\">\n<title>",
        width, height, width, height);
    write_escaped(out, title != NULL ? title : "", SIZE_MAX);
    fprintf(out, "</title>\n<rect width=\"%.0f\" height=\"%.0f\" fill=\"#fff\"/>\n", width, height);
}

void svg_end(FILE *out) {
    fputs("</svg>\n", out);
}

void svg_text(FILE *out, double x, double y, const char *attributes, const char *text, size_t most) {
    if (text != NULL) {
        fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
        write_escaped(out, text, most);
        fputs("</text>\n", out);
    }
}

void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *attributes) {
    fprintf(out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" %s/>\n", x1, y1, x2, y2, attributes);
}

const char *svg_colour(size_t index) {
    /* Okabe and Ito's colours, then some of Paul Tol's. */
    static const char *const colours[] = {"#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00",
                                          "#999933", "#332288", "#44AA99", "#882255", "#777777", "#117733"};
    return colours[index % JM_COUNT_OF(colours)];
}
