#include "base/text.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

static const char DIGITS[] = "0123456789";
static const char SPACES[] = " \t\r\n\v\f";

static const char *skip_sign(const char *text) {
    return *text == '+' || *text == '-' ? text + 1 : text;
}

/* Returns the end of the decimal number that text starts with, or NULL. */
static const char *skip_number(const char *text) {
    const char *at = skip_sign(text);
    size_t digits = strspn(at, DIGITS);
    at += digits;
    if (*at == '.') {
        const size_t decimals = strspn(at + 1, DIGITS);
        digits += decimals;
        at += 1 + decimals;
    }
    if (digits == 0) {
        return NULL;
    }
    if (*at == 'e' || *at == 'E') {
        const char *exponent = skip_sign(at + 1);
        const size_t exponent_digits = strspn(exponent, DIGITS);
        return exponent_digits > 0 ? exponent + exponent_digits : NULL;
    }
    return at;
}

/* Returns what follows the number, or NULL. */
static const char *read_number(const char *text, double *value) {
    const char *end = skip_number(text);
    const locale_t plain = end != NULL ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0;
    if (plain == (locale_t)0) {
        return NULL;
    }
    char *read_to = NULL;
    *value = strtod_l(text, &read_to, plain);
    freelocale(plain);
    return read_to == end && isfinite(*value) ? end : NULL;
}

bool jm_parse_number(const char *text, double *value) {
    double number = 0;
    const char *rest = read_number(text, &number);
    if (rest == NULL || *rest != '\0') {
        return false;
    }
    *value = number;
    return true;
}

bool jm_parse_unsigned(const char *text, uint64_t *value) {
    if (*text == '\0' || text[strspn(text, DIGITS)] != '\0') {
        return false;
    }
    uint64_t number = 0;
    for (; *text != '\0'; text++) {
        const uint64_t digit = (uint64_t)(*text - '0');
        if (number > (UINT64_MAX - digit) / 10) {
            return false;
        }
        number = number * 10 + digit;
    }
    *value = number;
    return true;
}

bool jm_parse_duration(const char *text, int64_t *ns) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    double number = 0;
    const char *unit = read_number(text, &number);
    if (unit == NULL || signbit(number)) {
        return false;
    }
    if (unit[0] == ' ' && unit[1] != '\0') {
        unit++;
    }
    for (size_t i = 0; i < JM_COUNT_OF(units); i++) {
        const double seconds = number * units[i].seconds;
        if (strcmp(unit, units[i].name) == 0 && seconds < jm_seconds(JM_NEVER)) {
            *ns = jm_nanoseconds(seconds);
            return true;
        }
    }
    return false;
}

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* How long a character with this first byte is; 0 if none starts so. */
static size_t announced_length(char first) {
    const unsigned char byte = (unsigned char)first;
    if (byte < 0x80) {
        return 1;
    }
    if (byte < 0xC2 || byte > 0xF4) {
        return 0;
    }
    return byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

static void drop_cut_character(char *text, size_t length) {
    for (size_t kept = 1; kept <= 3 && kept <= length; kept++) {
        char *first = text + length - kept;
        if (!is_continuation(*first)) {
            if (announced_length(*first) > kept) {
                *first = '\0';
            }
            return;
        }
    }
}

bool jm_copy_text(char *to, size_t size, const char *from) {
    if (size == 0) {
        return false;
    }
    const size_t length = strnlen(from, size - 1);
    const bool whole = from[length] == '\0';
    memmove(to, from, length);
    to[length] = '\0';
    if (!whole) {
        drop_cut_character(to, length);
    }
    return whole;
}

bool jm_format_text(char *to, size_t size, const char *format, ...) {
    if (size == 0) {
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(to, size, format, arguments);
    va_end(arguments);
    if (length < 0) {
        *to = '\0';
        return false;
    }
    if ((size_t)length >= size) {
        drop_cut_character(to, size - 1);
        return false;
    }
    return true;
}

/* The length of the valid character at text, or 0. */
static size_t character_length(const char *text) {
    const size_t length = announced_length(*text);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(text[i])) {
            return 0;
        }
    }
    if (length < 3) {
        return length;
    }
    const unsigned char first = (unsigned char)text[0], second = (unsigned char)text[1];
    const bool overlong = (first == 0xE0 && second < 0xA0) || (first == 0xF0 && second < 0x90);
    const bool surrogate = first == 0xED && second >= 0xA0;
    const bool beyond_unicode = first == 0xF4 && second >= 0x90;
    return overlong || surrogate || beyond_unicode ? 0 : length;
}

char *jm_repair_utf8(char *text) {
    for (char *at = text; *at != '\0';) {
        const size_t length = character_length(at);
        if (length == 0) {
            *at = '?';
        }
        at += length;
    }
    return text;
}

char *jm_make_printable(char *text) {
    for (char *at = jm_repair_utf8(text); *at != '\0'; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7F') {
            *at = '?';
        }
    }
    return text;
}

void jm_complain_about(const char *value, const char *complaint) {
    char shown[100];
    const bool whole = jm_copy_text(shown, sizeof shown, value);
    jm_set_error("'%s%s' %s", jm_make_printable(shown), whole ? "" : "...", complaint);
}

char *jm_trim(char *text) {
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (length > 0 && strchr(SPACES, text[length - 1]) != NULL) {
        length--;
    }
    text[length] = '\0';
    return text;
}

bool jm_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static int folded(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool jm_starts_with_ignoring_case(const char *text, const char *prefix) {
    while (*prefix != '\0' && folded(*text) == folded(*prefix)) {
        text++;
        prefix++;
    }
    return *prefix == '\0';
}

bool jm_equal_ignoring_case(const char *a, const char *b) {
    return jm_starts_with_ignoring_case(a, b) && a[strlen(b)] == '\0';
}
