#include "paper/amounts.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/array.h"
#include "report/figure.h"

#define LAST_DATE_S 253402300799.0 /* the end of the year 9999 */

#define SMALLEST_PLAIN 1e-15
#define LARGEST_PLAIN 1e15

enum { USUAL_DIGITS = 4, MOST_DIGITS = 6 };

static const char *mark_of(double share) {
    return share > 0 ? " est." : "";
}

static struct amount_unit unit_among(const struct amount_unit *units, size_t count, double value) {
    size_t chosen = 0;
    while (chosen + 1 < count && fabs(value) >= units[chosen + 1].size) {
        chosen++;
    }
    return units[chosen];
}

static struct amount in_unit(double value, struct amount_unit unit, int decimals, double share) {
    struct amount amount = {""};
    if (isfinite(value)) {
        snprintf(amount.text, sizeof amount.text, "%s%s%s%s",
                 report_estimate(value / unit.size, decimals, share).text, unit.name[0] != '\0' ? " " : "",
                 unit.name, mark_of(share));
    }
    return amount;
}

struct amount_unit amount_energy_unit(double energy_j) {
    static const struct amount_unit units[] = {{1, "J"}, {1e3, "kJ"}, {1e6, "MJ"}, {1e9, "GJ"}, {1e12, "TJ"}};
    /* Four digits of joules read better than a prefix, and are what the command printed. */
    return unit_among(units, fabs(energy_j) < 1e4 ? 1 : JM_COUNT_OF(units), energy_j);
}

/* The decimals that leave so many significant digits. */
static int decimals_for(double value, int digits) {
    return digits - 1 - (int)floor(log10(value));
}

/* The figure goes as far as its error's first digit, or second where it is short, so that rounding never
 * outweighs the error. Past MOST_DIGITS the error is rounded up instead. */
static struct amount with_error(double value, double err, const char *unit) {
    const int short_form = (int)fmin(decimals_for(err, 2), decimals_for(fmax(value, err), USUAL_DIGITS));
    const int decimals =
        (int)fmin(fmax(short_form, decimals_for(err, 1)), decimals_for(fmax(value, err), MOST_DIGITS));
    const double last = pow(10, -decimals);
    const int shown = decimals > 0 ? decimals : 0;
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, "%.*f ± %.*f %s", shown, round(value / last) * last, shown,
             ceil(err / last - 1e-6) * last, unit);
    return amount;
}

struct amount amount_energy(double energy_j, double err_j, double share) {
    const struct amount_unit unit = amount_energy_unit(energy_j);
    const double value = energy_j / unit.size, err = err_j / unit.size;
    const int decimals = value >= 1 && value < LARGEST_PLAIN ? decimals_for(value, USUAL_DIGITS) : 0;
    if (!isfinite(value) || !isfinite(err)) {
        return in_unit(energy_j, unit, decimals, share);
    }
    if (share == 0 && value >= 0 && err > SMALLEST_PLAIN && value + err < LARGEST_PLAIN) {
        return with_error(value, err, unit.name);
    }
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, "%s ± %s %s%s", report_estimate(value, decimals, share).text,
             report_margin(err).text, unit.name, mark_of(share));
    return amount;
}

struct amount amount_watt_hours(double energy_j, double share) {
    static const struct amount_unit units[] = {{3.6, "mWh"}, {3.6e3, "Wh"}, {3.6e6, "kWh"}, {3.6e9, "MWh"}};
    return in_unit(energy_j, unit_among(units, JM_COUNT_OF(units), energy_j), 0, share);
}

struct amount amount_power(double power_w, double share) {
    static const struct amount_unit units[] = {{1, "W"}, {1e3, "kW"}, {1e6, "MW"}};
    return in_unit(power_w, unit_among(units, JM_COUNT_OF(units), power_w), 0, share);
}

struct amount amount_co2(double co2_g, double share) {
    static const struct amount_unit units[] = {{1e-3, "mg"}, {1, "g"}, {1e3, "kg"}, {1e6, "t"}};
    return in_unit(co2_g, unit_among(units, JM_COUNT_OF(units), co2_g), 0, share);
}

struct amount amount_cost(double cost, double share) {
    return in_unit(cost, (struct amount_unit){1, ""}, 2, share);
}

struct amount amount_time(double duration_s) {
    static const struct amount_unit units[] = {{1e-6, "µs"}, {1e-3, "ms"}, {1, "s"}};
    const struct amount_unit unit = duration_s >= 7200  ? (struct amount_unit){3600, "h"}
                                    : duration_s >= 600 ? (struct amount_unit){60, "min"}
                                    : duration_s == 0   ? units[2]
                                                        : unit_among(units, JM_COUNT_OF(units), duration_s);
    return in_unit(duration_s, unit, 0, 0);
}

struct amount amount_percent(double share) {
    struct amount amount = {""};
    if (isfinite(share)) {
        snprintf(amount.text, sizeof amount.text, "%.4g%%", floor(share * 1000 + 1e-6) / 10);
    }
    return amount;
}

struct amount amount_spread(double share) {
    struct amount amount = {""};
    if (isfinite(share)) {
        snprintf(amount.text, sizeof amount.text, "%s%%", report_margin(round(share * 1e4) / 100).text);
    }
    return amount;
}

struct amount amount_count(double count, const char *noun) {
    struct amount amount = {""};
    char digits[24];
    if (!(count >= 0 && count < 1e18)) {
        return amount;
    }
    const int length = snprintf(digits, sizeof digits, "%.0f", count);
    size_t at = 0;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            amount.text[at++] = ',';
        }
        amount.text[at++] = digits[i];
    }
    if (noun != NULL) {
        snprintf(amount.text + at, sizeof amount.text - at, " %s%s", noun, count == 1 ? "" : "s");
    }
    return amount;
}

struct amount amount_date(double unix_s) {
    struct amount amount = {"unknown"};
    const bool is_date = unix_s >= 0 && unix_s <= LAST_DATE_S;
    const time_t seconds = is_date ? (time_t)unix_s : 0;
    struct tm parts;
    if (is_date && gmtime_r(&seconds, &parts) != NULL) {
        strftime(amount.text, sizeof amount.text, "%Y-%m-%d %H:%M", &parts);
    }
    return amount;
}
