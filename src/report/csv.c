#include "report/csv.h"

#include "report/fields.h"

void csv_write_text(FILE *out, const char *text) {
    const char first = text[strspn(text, " ")];
    const bool is_formula = first != '\0' && strchr("=+-@\t\r", first) != NULL;
    /* Some spreadsheets split at semicolons and tabs. */
    const bool is_quoted = strpbrk(text, ",\"\r\n;\t") != NULL;
    fprintf(out, "%s%s", is_quoted ? "\"" : "", is_formula ? "'" : "");
    for (; *text != '\0'; text++) {
        fputs(*text == '"' ? "\"" : "", out);
        fputc(*text, out);
    }
    fputs(is_quoted ? "\"" : "", out);
}

void csv_write_value(FILE *out, const json_t *value) {
    if (json_is_number(value)) {
        fprintf(out, "%.15g", json_number_value(value));
    } else if (json_is_boolean(value)) {
        fputs(json_is_true(value) ? "true" : "false", out);
    } else {
        csv_write_text(out, report_text_of(value));
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        fputs(i > 0 ? " " : "", out);
        csv_write_text(out, report_text_of(json_array_get(value, i)));
    }
}
