#include "session/carbon.h"

#include <math.h>

#include "base/text.h"

static const double JOULES_PER_KWH = 3.6e6;

static const char OWN_FIGURE[] = "given by the user";
static const char GRID_CREDIT[] = "Ember (2026), with major processing by Our World in Data. CC BY 4.0.";

struct jm_tariff jm_tariff_unset(void) {
    return (struct jm_tariff){.co2_g_per_kwh = NAN, .price_per_kwh = NAN, .pue = NAN};
}

static const struct jm_grid *find_grid(const char *code) {
    if (jm_equal_ignoring_case(code, "UK")) {
        code = "GB";
    }
    for (size_t i = 0; i < jm_grid_count && *code != '\0'; i++) {
        if (jm_equal_ignoring_case(code, jm_grids[i].iso3) ||
            jm_equal_ignoring_case(code, jm_grids[i].iso2)) {
            return &jm_grids[i];
        }
    }
    return NULL;
}

static jm_status refuse_country(const char *value) {
    for (size_t i = 0; i < jm_grid_count; i++) {
        if (jm_equal_ignoring_case(value, jm_grids[i].name)) {
            return jm_fail(JM_INVALID, "'%s' is a name: use its ISO code, %s", value, jm_grids[i].iso2);
        }
    }
    return jm_refuse_value(value,
                           "is not a country with a known grid intensity: expected an ISO code such as "
                           "DE or USA, or WORLD");
}

static jm_status set_country(struct jm_tariff *tariff, const char *value) {
    const struct jm_grid *grid = find_grid(value);
    if (grid == NULL) {
        return refuse_country(value);
    }
    if (strcmp(tariff->co2_basis, OWN_FIGURE) != 0) {
        tariff->co2_g_per_kwh = grid->co2_g_per_kwh;
        jm_format_text(tariff->co2_basis, sizeof tariff->co2_basis, "%s, %d: %s", grid->name, grid->year,
                       GRID_CREDIT);
    }
    return JM_OK;
}

static jm_status set_figure(double *figure, const char *value, double lowest, double highest,
                            const char *complaint) {
    /* "1,200" is 1.2 to some and 1200 to others. */
    if (strchr(value, ',') != NULL) {
        return jm_refuse_value(value, "has a comma: write a decimal point and no thousands separator, as in "
                                      "1.25 or 1250");
    }
    double number = 0;
    if (!jm_parse_number(value, &number) || number < lowest || number > highest) {
        return jm_refuse_value(value, complaint);
    }
    *figure = fabs(number); /* "-0" */
    return JM_OK;
}

static jm_status set_intensity(struct jm_tariff *tariff, const char *value) {
    const jm_status status =
        set_figure(&tariff->co2_g_per_kwh, value, 0, 1e5,
                   "is not an intensity: expected grams of CO2 per kWh as a plain number, such as 380");
    if (status == JM_OK) {
        jm_copy_text(tariff->co2_basis, sizeof tariff->co2_basis, OWN_FIGURE);
    }
    return status;
}

static jm_status set_price(struct jm_tariff *tariff, const char *value) {
    return set_figure(&tariff->price_per_kwh, value, 0, 1e12,
                      "is not a price: expected a number of 0 or more with no currency sign, such as 0.30");
}

static jm_status set_pue(struct jm_tariff *tariff, const char *value) {
    return set_figure(&tariff->pue, value, 1, 10,
                      "is not a PUE: expected a number from 1 to 10, such as 1.2");
}

typedef jm_status tariff_setter(struct jm_tariff *tariff, const char *value);

static tariff_setter *find_setter(const char *key) {
    static const struct {
        const char *key;
        tariff_setter *set;
    } setters[] = {
        {"country", set_country},
        {"co2_per_kwh", set_intensity},
        {"price_per_kwh", set_price},
        {"pue", set_pue},
    };
    for (size_t i = 0; i < JM_COUNT_OF(setters); i++) {
        if (strcmp(key, setters[i].key) == 0) {
            return setters[i].set;
        }
    }
    return NULL;
}

bool jm_is_tariff_key(const char *key) {
    return find_setter(key) != NULL;
}

jm_status jm_tariff_set(struct jm_tariff *tariff, const char *key, const char *value) {
    tariff_setter *set = find_setter(key);
    if (set == NULL) {
        return jm_refuse_value(key, "is not a setting: expected country, co2_per_kwh, price_per_kwh or pue");
    }
    return set(tariff, value);
}

void jm_tariff_fill(struct jm_tariff *tariff, const struct jm_tariff *fallback) {
    if (isnan(tariff->co2_g_per_kwh)) {
        tariff->co2_g_per_kwh = fallback->co2_g_per_kwh;
        jm_copy_text(tariff->co2_basis, sizeof tariff->co2_basis, fallback->co2_basis);
    }
    if (isnan(tariff->price_per_kwh)) {
        tariff->price_per_kwh = fallback->price_per_kwh;
    }
    if (isnan(tariff->pue)) {
        tariff->pue = fallback->pue;
    }
}

double jm_facility_kwh(const struct jm_tariff *tariff, double energy_j) {
    return energy_j / JOULES_PER_KWH * (isnan(tariff->pue) ? 1 : tariff->pue);
}
