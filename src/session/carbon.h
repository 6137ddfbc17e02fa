/* The figures that turn joules into CO2 and cost. */
#ifndef JM_SESSION_CARBON_H
#define JM_SESSION_CARBON_H

#include "session/options.h"

struct jm_grid {
    const char *iso3, *iso2, *name;
    int year;
    double co2_g_per_kwh;
};

extern const struct jm_grid jm_grids[];
extern const size_t jm_grid_count;

struct jm_tariff jm_tariff_unset(void);

bool jm_is_tariff_key(const char *key);

/* key is country, co2_per_kwh, price_per_kwh or pue. A figure beats a country, whichever comes first. */
jm_status jm_tariff_set(struct jm_tariff *tariff, const char *key, const char *value);

/* Gives tariff each figure that only fallback has. */
void jm_tariff_fill(struct jm_tariff *tariff, const struct jm_tariff *fallback);

/* What the data centre draws for so many joules at the devices. */
double jm_facility_kwh(const struct jm_tariff *tariff, double energy_j);

#endif
