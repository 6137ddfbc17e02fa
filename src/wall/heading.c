#include "wall/heading.h"

#include "base/text.h"
#include "wall/rows.h"

enum { MOST_WORDS = 24, WORD_SIZE = 40 };

struct words {
    char at[MOST_WORDS][WORD_SIZE];
    size_t count;
};

static bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

/* "activePower" is two words, and "kWh" one. */
static bool starts_word(const char *at) {
    const char before = at[-1];
    return is_upper(*at) && before >= 'a' && before <= 'z' && !(*at == 'W' && strchr("kmd", before) != NULL);
}

/* Of a long name, the last words are kept: they tell what a sensor measures. */
static void split(const char *text, struct words *words) {
    size_t length = 0;
    words->count = 0;
    for (const char *at = text; *at != '\0'; at++) {
        const bool is_dot = jm_starts_with(at, "·");
        at += is_dot;
        if (is_dot || !wall_is_letter(*at)) {
            length = 0;
            continue;
        }
        if (length == 0 || starts_word(at)) {
            if (words->count == MOST_WORDS) {
                memmove(words->at[0], words->at[1], sizeof words->at[0] * --words->count);
            }
            memset(words->at[words->count++], 0, WORD_SIZE);
            length = 0;
        }
        if (length < WORD_SIZE - 1) {
            words->at[words->count - 1][length++] = *at;
        }
    }
}

static bool has(const struct words *words, const char *list) {
    for (size_t i = 0; i < words->count; i++) {
        if (wall_word_is_in(words->at[i], list)) {
            return true;
        }
    }
    return false;
}

/* The last one named, where "kW h" and "watt hours" are units too. */
static const struct wall_unit *unit_in(const struct words *words, bool only_at_end) {
    const struct wall_unit *unit = NULL;
    for (size_t i = 0; i < words->count; i++) {
        char joined[2 * WORD_SIZE];
        const bool has_next = i + 1 < words->count;
        jm_format_text(joined, sizeof joined, "%s%s", words->at[i], has_next ? words->at[i + 1] : "");
        const struct wall_unit *of_two = wall_unit_named(joined), *of_one = wall_unit_named(words->at[i]);
        unit = of_two != NULL ? of_two : of_one != NULL || only_at_end ? of_one : unit;
        i += of_two != NULL;
    }
    return unit;
}

static double time_unit_in(const struct words *words) {
    static const struct {
        const char *names;
        double seconds;
    } units[] = {{"ns nanos*", 1e-9},
                 {"us µs micros*", 1e-6},
                 {"ms msec millis*", 1e-3},
                 {"s sec secs second seconds sekunden", 1},
                 {"min mins minute minutes minuten", 60},
                 {"h hr hrs hour hours stunden", 3600}};
    for (size_t i = 0; i < JM_COUNT_OF(units); i++) {
        if (has(words, units[i].names)) {
            return units[i].seconds;
        }
    }
    return 0;
}

static bool is_scaled(const char *text, const struct wall_unit *unit) {
    static const char *const signs[] = {"x10", "x 10", "*10",  "* 10", "/10", "/ 10",
                                        "0.1", "0,1",  "0.01", "0,01", "×",   "tenth"};
    for (size_t i = 0; i < JM_COUNT_OF(signs); i++) {
        if (strcasestr(text, signs[i]) != NULL) {
            return true;
        }
    }
    return unit == NULL && strpbrk(text, "([") != NULL;
}

static bool find_offset(const char *text, long *offset_s) {
    const char *at = strcasestr(text, "utc") != NULL ? strcasestr(text, "utc") : strcasestr(text, "gmt");
    char zone[16];
    size_t length = 0;
    for (size_t i = 0; at != NULL && length < sizeof zone - 1 &&
                       (i < 3 || (at[i] != '\0' && strchr(" +-:0123456789", at[i]) != NULL));
         i++) {
        zone[length] = at[i];
        length += at[i] != ' ';
    }
    zone[length] = '\0';
    return at != NULL && (at[3] < 'a' || at[3] > 'z') && wall_typed_offset(zone, offset_s);
}

static struct wall_heading describe(const char *text, bool is_sensor) {
    struct words words;
    split(text, &words);
    struct wall_heading heading = {.unit = unit_in(&words, is_sensor), .time_unit_s = time_unit_in(&words)};
    const bool names_energy = has(&words, "*energy *energie énergie energia energía *verbrauch zählerstand");
    const bool names_power =
        has(&words, "*power pwr *leistung puissance potencia potenza potência vermogen effekt 功率 電力");
    heading.is_energy = heading.unit != NULL ? heading.unit->is_energy : names_energy;
    heading.is_power = heading.unit != NULL ? !heading.unit->is_energy : names_power && !names_energy;
    heading.is_value =
        has(&words, "value values state reading wert messwert valeur valor consumption usage load total");
    heading.is_other =
        has(&words, "factor *faktor facteur pf apparent apparente reactive schein* blind* va kva var kvar "
                    "max maximum min "
                    "minimum peak limit cap cost price returned voltage volts spannung status switch on") ||
        (heading.unit == NULL && !names_power && !names_energy && has(&words, "current amps v a ma hz"));
    heading.is_scaled = is_scaled(text, heading.unit);
    heading.is_on_change = has(&words, "changed lastchanged");
    heading.has_offset = find_offset(text, &heading.offset_s);
    heading.may_be_total = has(&words, "consumption usage total today daily sum");
    heading.is_time = !heading.is_power && !heading.is_energy &&
                      (heading.is_on_change || (words.count == 1 && heading.time_unit_s > 0) ||
                       has(&words, "time* date* t ts epoch unix* elapsed utc updated created zeit* uhrzeit "
                                   "datum heure horodatage fecha hora tijd 时间"));
    heading.is_unit = has(&words, "unit units einheit unité");
    heading.is_entity = has(&words, "entity device sensor name meter plug outlet socket channel host "
                                    "hostname machine node pdu topic metric field gerät") &&
                        !heading.is_time && !heading.is_other && heading.unit == NULL;
    return heading;
}

struct wall_heading wall_heading_of(const char *text) {
    return describe(text, false);
}

struct wall_heading wall_heading_of_sensor(const char *name) {
    return describe(name, true);
}

static const char *next_significant(const char *at) {
    while (*at != '\0' && !wall_is_letter(*at) && !wall_is_digit(*at)) {
        at++;
    }
    return at;
}

bool wall_same_name(const char *a, const char *b) {
    for (;; a++, b++) {
        a = next_significant(a);
        b = next_significant(b);
        if (*a == '\0' || wall_lower_case(*a) != wall_lower_case(*b)) {
            return *a == *b;
        }
    }
}
