#include "wall/decode.h"

#include "wall/wall.h"

struct source {
    const unsigned char *at, *end;
    size_t width; /* of a code unit */
    bool big_endian;
};

static bool starts_with(const struct source *source, const char *bytes, size_t length) {
    return (size_t)(source->end - source->at) >= length && memcmp(source->at, bytes, length) == 0;
}

static void find_encoding(struct source *source) {
    size_t zeros[2] = {0, 0}, seen = 0;
    for (; seen < 256 && source->at + seen < source->end; seen++) {
        zeros[seen % 2] += source->at[seen] == 0;
    }
    if (starts_with(source, "\xff\xfe\0\0", 4) || starts_with(source, "\0\0\xfe\xff", 4)) {
        source->width = 4;
        source->big_endian = source->at[0] == 0;
    } else if (starts_with(source, "\xff\xfe", 2) || starts_with(source, "\xfe\xff", 2)) {
        source->width = 2;
        source->big_endian = source->at[0] == 0xfe;
    } else if ((zeros[0] > seen / 4) != (zeros[1] > seen / 4)) {
        source->width = 2;
        source->big_endian = zeros[0] > zeros[1];
    }
}

/* A byte that is no part of a UTF-8 character is Latin-1. */
static uint32_t next_narrow(struct source *source) {
    const unsigned char first = *source->at++;
    const size_t more = first >= 0xf8 ? 0 : first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : first >= 0xc2 ? 1 : 0;
    uint32_t code = first & (0x3fU >> more);
    for (size_t i = 0; i < more; i++) {
        if (source->at + i == source->end || (source->at[i] & 0xc0) != 0x80) {
            return first;
        }
        code = code << 6 | (source->at[i] & 0x3fU);
    }
    source->at += more;
    return more > 0 ? code : first;
}

static uint32_t next_wide(struct source *source) {
    uint32_t code = 0;
    for (size_t i = 0; i < source->width; i++) {
        code = code << 8 | source->at[source->big_endian ? i : source->width - 1 - i];
    }
    source->at += source->width;
    return code;
}

/* 0 drops a character. */
static uint32_t plain(uint32_t code) {
    switch (code) {
    case 0xa0: /* the spaces that group digits, or come before AM */
    case 0x2009:
    case 0x202f:
    case 0x3000:
        return ' ';
    case 0x2013:
    case 0x2212:
        return '-';
    case 0x2019:
        return '\'';
    case 0x1a: /* the end of a DOS file, marks of direction and byte order, and an empty space */
    case 0x200b:
    case 0x200e:
    case 0x200f:
    case 0xfeff:
        return 0;
    default:
        if (code > 0xff00 && code < 0xff5f) { /* full-width forms */
            return code - 0xfee0;
        }
        return code > 0xffff || (code >= 0xd800 && code < 0xe000) ? '?' : code;
    }
}

static char *put(char *to, uint32_t code) {
    if (code >= 0x800) {
        *to++ = (char)(0xe0 | code >> 12);
        *to++ = (char)(0x80 | (code >> 6 & 0x3f));
    } else if (code >= 0x80) {
        *to++ = (char)(0xc0 | code >> 6);
    }
    *to++ = (char)(code >= 0x80 ? 0x80 | (code & 0x3f) : code);
    return to;
}

static bool check_is_text(const struct source *source) {
    if (starts_with(source, "PK\3\4", 4) || starts_with(source, "\xd0\xcf\x11\xe0", 4)) {
        return wall_fail("it is a workbook or a ZIP archive; save or extract the log as CSV");
    }
    return !starts_with(source, "\x1f\x8b", 2) || wall_fail("it is compressed; unpack it with gunzip");
}

static bool is_line_break(uint32_t code) {
    return code == '\r' || code == '\n';
}

/* A serial line or a power cut leaves NULs between lines. Within a line they stand for lost bytes. */
static bool convert(struct source *source, char *to) {
    uint32_t previous = '\n';
    size_t characters = 0, controls = 0;
    bool after_nul = false;
    while ((size_t)(source->end - source->at) >= source->width) {
        const uint32_t code = source->width == 1 ? next_narrow(source) : next_wide(source);
        if (plain(code) == 0) {
            after_nul |= code == 0;
            continue;
        }
        if (after_nul && !is_line_break(previous) && !is_line_break(code)) {
            *to++ = '?';
            controls++;
        }
        if (code != '\n' || previous != '\r') {
            to = put(to, code == '\r' ? '\n' : plain(code));
        }
        characters++;
        controls += code < '\t' || (code > '\r' && code < ' ');
        previous = code;
        after_nul = false;
    }
    *to = '\0';
    return controls <= characters / 20 || wall_fail("it is not text; export the log as CSV");
}

char *wall_decode(const char *bytes, size_t length) {
    struct source source = {(const unsigned char *)bytes, (const unsigned char *)bytes + length, .width = 1};
    find_encoding(&source);
    char *text = malloc(2 * length + 1);
    if (text == NULL) {
        jm_set_error("out of memory");
    } else if (!check_is_text(&source) || !convert(&source, text)) {
        free(text);
        return NULL;
    }
    return text;
}
