#include "wall/stamp.h"

#include <math.h>

#include "base/text.h"
#include "wall/rows.h"

#define DAY_S 86400

struct scan {
    const char *at;
    struct wall_stamp *stamp;
    int count, widths[3];
    int month_place; /* of a month by name, or -1 */
    char separator;  /* after the first number */
    int half_day;    /* 1 for AM, 2 for PM */
};

/* Takes at most `most` digits, and returns how many. */
static int take_digits(const char **at, int most, int *value) {
    int count = 0;
    for (*value = 0; count < most && wall_is_digit(**at); count++, (*at)++) {
        *value = *value * 10 + (**at - '0');
    }
    return count;
}

static double take_fraction(const char **at) {
    double fraction = 0, worth = 0.1;
    if ((**at == '.' || **at == ',') && wall_is_digit((*at)[1])) {
        for ((*at)++; wall_is_digit(**at); (*at)++) {
            fraction += (**at - '0') * worth;
            worth /= 10;
        }
    }
    return fraction;
}

/* mark stands between hours, minutes and seconds; '\0' for nothing. */
static bool take_clock(struct scan *scan, char mark) {
    int hours = 0, minutes = 0, seconds = 0;
    take_digits(&scan->at, mark != '\0' ? 4 : 2, &hours);
    scan->at += mark != '\0';
    bool sound = take_digits(&scan->at, 2, &minutes) > 0;
    double fraction = 0;
    if (mark != '\0' ? *scan->at == mark : wall_is_digit(*scan->at)) {
        scan->at += mark != '\0';
        sound &= take_digits(&scan->at, 2, &seconds) > 0;
        fraction = take_fraction(&scan->at);
        scan->stamp->has_seconds = true;
    }
    sound &= !scan->stamp->has_clock && minutes < 60 && seconds <= 60 && !wall_is_digit(*scan->at);
    scan->stamp->has_clock = true;
    scan->stamp->clock_s = hours * 3600.0 + minutes * 60 + seconds + fraction;
    return sound;
}

static bool take_offset(const char **at, long *offset_s) {
    const long sign = *(*at)++ == '-' ? -1 : 1;
    int hours = 0, minutes = 0;
    const int digits = take_digits(at, 2, &hours);
    *at += **at == ':';
    const int minute_digits = take_digits(at, 2, &minutes);
    *offset_s = sign * (hours * 3600L + minutes * 60L);
    return digits > 0 && minute_digits != 1 && hours <= 14 && minutes < 60;
}

static bool add_part(struct scan *scan, int most_digits) {
    if (scan->count == 3) {
        return false;
    }
    scan->widths[scan->count] = take_digits(&scan->at, most_digits, &scan->stamp->parts[scan->count]);
    if (scan->count++ == 0) {
        scan->separator = *scan->at;
    }
    return true;
}

static bool take_number(struct scan *scan) {
    const size_t digits = strspn(scan->at, "0123456789");
    const char after = scan->at[digits];
    if (digits <= 4 && after == ':' && !(digits == 4 && scan->count == 2)) {
        return take_clock(scan, ':');
    }
    if (scan->count == 3) {
        return digits == 6
                   ? take_clock(scan, '\0')
                   : digits <= 2 && (after == '.' || after == '-' || after == 'h') && take_clock(scan, after);
    }
    if (scan->count == 0 && (digits == 8 || digits == 14)) {
        return add_part(scan, 4) && add_part(scan, 2) && add_part(scan, 2);
    }
    return digits <= 4 && add_part(scan, 4);
}

static int month_named(const char *word) {
    static const char *const months[] = {"jan* jän* ene enero gen gennaio",
                                         "feb* fév* fev*",
                                         "mar* mär* mrz mrt maart",
                                         "apr* avr* abr*",
                                         "may mai maio mayo mag maggio mei",
                                         "jun* juin giu*",
                                         "jul* juil* lug*",
                                         "aug* aoû* ago*",
                                         "sep* set settembre setembro",
                                         "oct* okt* ott* out outubro",
                                         "nov*",
                                         "dec* dez* déc* dic*"};
    for (size_t i = 0; i < JM_COUNT_OF(months); i++) {
        if (wall_word_is_in(word, months[i])) {
            return (int)i + 1;
        }
    }
    return 0;
}

static bool take_zone(struct scan *scan, const char *word) {
    /* Only abbreviations with one common meaning. */
    static const struct {
        const char *names;
        long hours;
    } zones[] = {{"z utc gmt ut wet", 0},
                 {"cet mez west", 1},
                 {"cest mesz eet", 2},
                 {"eest msk", 3},
                 {"jst kst", 9},
                 {"edt", -4},
                 {"est", -5},
                 {"mdt", -6},
                 {"pdt", -7},
                 {"pst", -8}};
    for (size_t i = 0; i < JM_COUNT_OF(zones); i++) {
        if (!scan->stamp->has_offset && wall_word_is_in(word, zones[i].names)) {
            scan->stamp->has_offset = true;
            scan->stamp->offset_s = zones[i].hours * 3600;
            return true;
        }
    }
    const size_t length = strlen(word);
    return length >= 3 && length <= 5 && strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == length &&
           jm_copy_text(scan->stamp->unknown_zone, sizeof scan->stamp->unknown_zone, word);
}

static bool take_word(struct scan *scan) {
    char word[24];
    size_t length = 0;
    /* The points of "p.m." are left out. */
    for (; length < sizeof word - 1 && wall_is_letter(*scan->at); scan->at++) {
        word[length++] = *scan->at;
        scan->at += length == 1 && scan->at[1] == '.' && (scan->at[2] == 'm' || scan->at[2] == 'M');
    }
    word[length] = '\0';
    if (strcmp(word, "T") == 0) {
        return true;
    }
    const int month = month_named(word);
    if (month != 0 && scan->count < 2 && scan->month_place < 0) {
        scan->month_place = scan->count;
        scan->stamp->parts[scan->count++] = month;
        return true;
    }
    if (wall_word_is_in(word, "am pm")) {
        scan->half_day = wall_word_is_in(word, "am") ? 1 : 2;
        return scan->stamp->has_clock;
    }
    return wall_word_is_in(word, "t at of de um uhr st nd rd th 年 月 日 mon monday tue tues tuesday wed "
                                 "wednesday thu thurs thursday "
                                 "fri friday sat saturday sun sunday mo di mi do fr sa so *tag mittwoch") ||
           (scan->stamp->has_clock && take_zone(scan, word));
}

static bool take_token(struct scan *scan) {
    struct wall_stamp *stamp = scan->stamp;
    const char c = *scan->at;
    if (wall_is_digit(c)) {
        return take_number(scan);
    }
    if (wall_is_letter(c)) {
        return take_word(scan);
    }
    /* In "01:59:35 17-08-2025" the dashes belong to the date. */
    if (stamp->has_clock && (c == '+' || c == '-') && wall_is_digit(scan->at[1]) &&
        (scan->count == 3 || scan->count == 0 || scan->month_place >= 0) &&
        !(scan->count == 2 && c == '-' && scan->at[-1] != ' ')) {
        stamp->has_offset = true;
        return take_offset(&scan->at, &stamp->offset_s);
    }
    /* A zone's name after its offset adds nothing. */
    if (stamp->has_offset && (c == '(' || c == '[')) {
        scan->at += strlen(scan->at);
        return true;
    }
    scan->at++;
    return strchr(" ,./-_:[]", c) != NULL;
}

static unsigned possible_orders(const struct scan *scan) {
    const unsigned dmy = 1U << WALL_DMY, mdy = 1U << WALL_MDY, ymd = 1U << WALL_YMD;
    if (scan->widths[0] == 4) {
        return ymd;
    }
    if (scan->month_place >= 0) {
        return scan->month_place == 0 ? mdy : dmy;
    }
    /* Dates with points start with the day everywhere that the year comes last. */
    if (scan->separator == '.') {
        return dmy;
    }
    return dmy | mdy | (scan->widths[2] <= 2 && scan->separator == '-' ? ymd : 0);
}

bool wall_parse_stamp(const char *text, struct wall_stamp *stamp) {
    struct scan scan = {.at = text, .stamp = stamp, .month_place = -1};
    *stamp = (struct wall_stamp){0};
    while (*scan.at != '\0') {
        if (!take_token(&scan)) {
            return false;
        }
    }
    if (scan.half_day != 0) {
        if (stamp->clock_s >= 13 * 3600) {
            return false;
        }
        stamp->clock_s = fmod(stamp->clock_s, DAY_S / 2.0) + (scan.half_day == 2 ? DAY_S / 2.0 : 0);
    }
    stamp->has_date = scan.count == 3;
    stamp->orders = stamp->has_date ? possible_orders(&scan) : 0;
    return stamp->has_date ? stamp->clock_s <= DAY_S : scan.count == 0 && stamp->has_clock;
}

static int days_in(int year, int month) {
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return month == 2 ? 28 + leap : 30 + (month + month / 8) % 2;
}

static long days_before_year(long year) {
    return 365 * (year - 1) + (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
}

bool wall_stamp_seconds(const struct wall_stamp *stamp, enum wall_date_order order, double *seconds) {
    const int *parts = stamp->parts;
    const int given_year = parts[order == WALL_YMD ? 0 : 2], month = parts[order == WALL_MDY ? 0 : 1];
    const int day = parts[order == WALL_YMD ? 2 : order == WALL_MDY ? 1 : 0];
    const int year = given_year < 100 ? 2000 + given_year : given_year;
    if (year < 1970 || year > 2200 || month < 1 || month > 12 || day < 1 || day > days_in(year, month)) {
        return false;
    }
    long days = days_before_year(year) - days_before_year(1970) + day - 1;
    for (int earlier = 1; earlier < month; earlier++) {
        days += days_in(year, earlier);
    }
    *seconds = (double)days * DAY_S + stamp->clock_s;
    return true;
}

int wall_zone_instants(const struct wall_zone *zone, double local_s, double unix_s[2]) {
    if (zone->offset_at == NULL) {
        unix_s[0] = local_s - (double)zone->fixed_offset_s;
        return 1;
    }
    const int64_t whole_s = (int64_t)floor(local_s);
    const long offsets[] = {zone->offset_at(whole_s - DAY_S), zone->offset_at(whole_s + DAY_S)};
    int count = 0;
    for (int i = 0; i < (offsets[0] == offsets[1] ? 1 : 2); i++) {
        if (offsets[0] == offsets[1] || zone->offset_at(whole_s - offsets[i]) == offsets[i]) {
            unix_s[count++] = local_s - (double)offsets[i];
        }
    }
    return count;
}

bool wall_typed_offset(const char *text, long *offset_s) {
    const bool named = jm_starts_with_ignoring_case(text, "UTC") || jm_starts_with_ignoring_case(text, "GMT");
    text += named ? 3 : 0;
    *offset_s = 0;
    return (named && *text == '\0') ||
           ((*text == '+' || *text == '-') && take_offset(&text, offset_s) && *text == '\0');
}

bool wall_typed_time(const char *text, const struct wall_zone *zone, double *unix_s) {
    struct wall_stamp stamp;
    double local_s = 0, instants[2];
    if (jm_parse_number(text, unix_s) && *unix_s >= 1e9 && *unix_s < 1e10) {
        return true;
    }
    if (!wall_parse_stamp(text, &stamp) || !stamp.has_clock || stamp.orders != 1U << WALL_YMD ||
        (stamp.unknown_zone[0] != '\0' && !stamp.has_offset) ||
        !wall_stamp_seconds(&stamp, WALL_YMD, &local_s)) {
        jm_complain_about(text,
                          "is not a time such as 2025-08-17T14:05:30, with or without +02:00, or Unix time");
        return false;
    }
    const struct wall_zone own = {.fixed_offset_s = stamp.offset_s};
    if (wall_zone_instants(stamp.has_offset ? &own : zone, local_s, instants) != 1) {
        jm_complain_about(text, "falls in a change of the clocks; add its offset, such as +02:00");
        return false;
    }
    *unix_s = instants[0];
    return true;
}
