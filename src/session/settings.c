#include "session/settings.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/files.h"
#include "platform/paths.h"
#include "session/carbon.h"

enum { LARGEST_FILE = 64 * 1024 };

/* Windows PowerShell writes UTF-16. Keys and values are ASCII, so other characters may become '?'. */
static size_t narrow_utf16(char *text, size_t length) {
    const bool little_endian = jm_starts_with(text, "\xFF\xFE");
    if (!little_endian && !jm_starts_with(text, "\xFE\xFF")) {
        return length;
    }
    size_t narrowed = 0;
    for (size_t at = 2; at + 1 < length; at += 2) {
        const char low = text[little_endian ? at : at + 1], high = text[little_endian ? at + 1 : at];
        text[narrowed++] = (char)(high == 0 && (unsigned char)low < 0x80 ? low : '?');
    }
    text[narrowed] = '\0';
    return narrowed;
}

/* Byte order marks and no-break spaces cannot be seen, so they count as spaces. */
static void blank_invisibles(char *text) {
    static const char *const invisibles[] = {"\xEF\xBB\xBF", "\xC2\xA0"};
    for (size_t i = 0; i < JM_COUNT_OF(invisibles); i++) {
        for (char *at = strstr(text, invisibles[i]); at != NULL; at = strstr(at, invisibles[i])) {
            memset(at, ' ', strlen(invisibles[i]));
        }
    }
}

/* Cuts off the next line, which may end in LF, CRLF or CR. */
static char *take_line(char **rest) {
    char *line = *rest;
    char *end = line + strcspn(line, "\r\n");
    *rest = end + (jm_starts_with(end, "\r\n") ? 2 : *end != '\0');
    *end = '\0';
    return line;
}

static char *unquote(char *text) {
    text = jm_trim(text);
    const size_t length = strlen(text);
    if (length >= 2 && (*text == '"' || *text == '\'') && text[length - 1] == *text) {
        text[length - 1] = '\0';
        return jm_trim(text + 1);
    }
    return text;
}

/* Lets a key be written as its flag is: "--Price-per-kWh". */
static char *normalise_key(char *key) {
    key += strspn(key, "-");
    for (char *at = key; *at != '\0'; at++) {
        if (*at == '-' || *at == ' ') {
            *at = '_';
        } else if (*at >= 'A' && *at <= 'Z') {
            *at = (char)(*at - 'A' + 'a');
        }
    }
    return key;
}

static jm_status apply_line(char *line, struct jm_tariff *tariff) {
    line[strcspn(line, "#")] = '\0';
    line = jm_trim(line);
    if (*line == '\0' || *line == ';') {
        return JM_OK;
    }
    char *separator = strpbrk(line, "=:");
    if (separator == NULL) {
        return jm_refuse_value(line, "is not a setting: write key = value, or start a comment with #");
    }
    *separator = '\0';
    const char *key = normalise_key(unquote(line));
    const char *value = unquote(separator + 1);
    if (*value == '\0' && jm_is_tariff_key(key)) {
        return jm_refuse_value(key, "has no value: give it one, or remove the line");
    }
    return jm_tariff_set(tariff, key, value);
}

static jm_status apply_text(const char *shown_path, char *text, size_t length, struct jm_tariff *tariff) {
    length = narrow_utf16(text, length);
    if (strlen(text) != length) {
        return jm_fail(JM_INVALID, "%s is not plain text: save it as UTF-8", shown_path);
    }
    blank_invisibles(text);
    for (int number = 1; *text != '\0'; number++) {
        if (apply_line(take_line(&text), tariff) != JM_OK) {
            return jm_fail(JM_INVALID, "%s, line %d: %s", shown_path, number, jm_last_error());
        }
    }
    return JM_OK;
}

jm_status jm_settings_read(struct jm_tariff *tariff) {
    *tariff = jm_tariff_unset();
    char path[PATH_MAX];
    /* A home folder that cannot be entered, as under another user's HOME, holds no settings of ours. */
    if (!jm_home_path(JM_HOME_CONFIG, "settings", path, sizeof path) || access(path, F_OK) != 0) {
        return JM_OK;
    }
    char *text = malloc(LARGEST_FILE);
    if (text == NULL) {
        return jm_fail_memory();
    }
    size_t length = 0;
    const int error = jm_read_file(path, text, LARGEST_FILE, &length) ? 0 : errno;
    jm_make_printable(path);
    const jm_status status =
        error == 0 ? apply_text(path, text, length, tariff)
                   : jm_fail(JM_IO, "cannot read %s (%s): mend or remove it", path, strerror(error));
    free(text);
    return status;
}
