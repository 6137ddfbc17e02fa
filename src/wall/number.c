#include "wall/number.h"

#include <math.h>

#include "base/text.h"
#include "wall/rows.h"

/* Leaves room for Unix time in nanoseconds, and keeps every later sum finite. */
#define LARGEST 1e20

const struct wall_unit *wall_unit_named(const char *name) {
    static const struct {
        struct wall_unit unit;
        const char *spellings;
    } units[] = {
        {{"W", 1, false}, "w watt watts wattage"},
        {{"kW", 1e3, false}, "kw kilowatt kilowatts"},
        {{"mW", 1e-3, false}, "mw milliwatt milliwatts"},
        {{"dW", 0.1, false}, "dw deciwatt deciwatts"},
        {{"Wh", 1, true}, "wh whr watthour watthours watth wattsh watthr watthrs wattstunden"},
        {{"kWh", 1e3, true}, "kwh kwhr kilowatthour kilowatthours kilowatth kilowattstunden"},
        {{"mWh", 1e-3, true}, "mwh milliwatthour milliwatthours"},
        {{"J", 1 / 3600.0, true}, "j joule joules ws wattsecond wattseconds"},
        {{"kJ", 1 / 3.6, true}, "kj kilojoule kilojoules kws"},
    };
    for (size_t i = 0; i < JM_COUNT_OF(units); i++) {
        if (wall_word_is_in(name, units[i].spellings)) {
            return &units[i].unit;
        }
    }
    return NULL;
}

static size_t count_digits(const char *text) {
    return strspn(text, "0123456789");
}

static void copy(char **to, const char **from, size_t count) {
    memcpy(*to, *from, count);
    *to += count;
    *from += count;
}

static void copy_whole_part(char **to, const char **from, char decimal_mark) {
    const size_t lead = count_digits(*from);
    const char group = (*from)[lead];
    const bool may_group = lead >= 1 && lead <= 3 && **from != '0' &&
                           (group == ' ' || group == '\'' || group == (decimal_mark == '.' ? ',' : '.'));
    copy(to, from, lead);
    while (may_group && **from == group && count_digits(*from + 1) == 3) {
        (*from)++;
        copy(to, from, 3);
    }
}

bool wall_parse_number(const char *text, char decimal_mark, struct wall_number *number) {
    char plain[64], *to = plain;
    if (strlen(text) >= sizeof plain) {
        return false;
    }
    text += *text == '+';
    copy(&to, &text, *text == '-');
    copy_whole_part(&to, &text, decimal_mark);
    double places = 0;
    if (*text == decimal_mark) {
        const size_t decimals = count_digits(++text);
        *to++ = '.';
        copy(&to, &text, decimals);
        places = (double)decimals;
    }
    const bool has_exponent = *text == 'e' || *text == 'E';
    if (has_exponent) {
        const size_t lead = text[1] == '-' || text[1] == '+' ? 2 : 1;
        places -= fmin((double)strtol(text + 1, NULL, 10), 20);
        copy(&to, &text, lead + count_digits(text + lead));
    }
    *to = '\0';
    text += strspn(text, " ");
    number->unit = *text != '\0' ? wall_unit_named(text) : NULL;
    if ((*text != '\0' && number->unit == NULL) || !jm_parse_number(plain, &number->value)) {
        return false;
    }
    number->last_digit = pow(10, -places);
    return fabs(number->value) < LARGEST;
}

bool wall_is_number(const char *text) {
    struct wall_number number;
    return wall_parse_number(text, '.', &number) || wall_parse_number(text, ',', &number);
}

void wall_marks_see(struct wall_marks *marks, const char *cell, size_t line) {
    struct wall_number with_point, with_comma;
    const bool point = wall_parse_number(cell, '.', &with_point),
               comma = wall_parse_number(cell, ',', &with_comma);
    if (point != comma) {
        size_t *first_line = point ? &marks->point_line : &marks->comma_line;
        *first_line = *first_line == 0 ? line : *first_line;
    } else if (point && with_point.value == with_comma.value) {
        marks->largest_plain = fmax(marks->largest_plain, with_point.value);
    } else if (point) {
        marks->largest_doubtful = fmax(marks->largest_doubtful, fmin(with_point.value, with_comma.value));
        if (marks->doubtful_line == 0) {
            marks->doubtful_line = line;
            jm_copy_text(marks->doubtful, sizeof marks->doubtful, cell);
        }
    }
}

bool wall_is_missing(const char *cell) {
    return *cell == '\0' ||
           wall_word_is_in(cell, "unavailable unknown offline n/a #n/a na nan null none - -- --- _ ?");
}

bool wall_typed_energy(const char *text, struct wall_energy *energy) {
    struct wall_marks marks = {0};
    struct wall_number number;
    wall_marks_see(&marks, text, 1);
    if (strchr(marks.doubtful, ',') != NULL) {
        return wall_fail("the comma in '%s' could mark decimals or thousands; use a point, or no mark",
                         marks.doubtful);
    }
    if (!wall_parse_number(text, marks.comma_line != 0 ? ',' : '.', &number) || number.value < 0 ||
        (number.unit != NULL && !number.unit->is_energy)) {
        jm_complain_about(text, "is not an energy: give watt-hours, as in 12.5, or a unit, as in 0.31kWh");
        return false;
    }
    const double factor = number.unit != NULL ? number.unit->factor : 1;
    *energy = (struct wall_energy){number.value * factor, number.last_digit * factor};
    return true;
}
