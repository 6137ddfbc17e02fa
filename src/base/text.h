/* Numbers and UTF-8, whatever the locale. After a failure the output is left alone. */
#ifndef JM_BASE_TEXT_H
#define JM_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* The whole text must be one finite decimal number: "12", "-.5", "2.3e-10". No spaces, hex, inf or nan. */
bool jm_parse_number(const char *text, double *value);

/* The whole text must be decimal digits. */
bool jm_parse_unsigned(const char *text, uint64_t *value);

/* Seconds ("0.1"), or a number and one of us, ms, s, m, min, h ("100ms", "5 m"). Never negative. */
bool jm_parse_duration(const char *text, int64_t *ns);

/* Copies what fits in size bytes with its NUL, and never splits a character. False if it was cut. */
bool jm_copy_text(char *to, size_t size, const char *from);

/* The same for snprintf. Floating-point formats follow the locale, so keep them out. */
bool jm_format_text(char *to, size_t size, const char *format, ...) JM_PRINTF(3, 4);

/* Replaces each byte that is no part of a valid UTF-8 character with '?', in place. Returns text. */
char *jm_repair_utf8(char *text);

/* The same, and control characters become '?' too: fit for a one-line message. */
char *jm_make_printable(char *text);

/* Sets the error "'value' complaint", on one line whatever value holds. */
void jm_complain_about(const char *value, const char *complaint);
#define jm_refuse_value(value, complaint) (jm_complain_about(value, complaint), JM_INVALID)

/* Cuts ASCII white space off the end, and returns the first character that is none. */
char *jm_trim(char *text);

bool jm_starts_with(const char *text, const char *prefix);

/* Folds ASCII letters only. */
bool jm_equal_ignoring_case(const char *a, const char *b);
bool jm_starts_with_ignoring_case(const char *text, const char *prefix);

#endif
