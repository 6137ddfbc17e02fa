/* Figures with their units, as a report prints them. A share above 0 says how much of a figure is an
 * estimate: it then keeps only the digits that the estimate bears, and ends in " est.". NAN gives "". */
#ifndef JM_PAPER_AMOUNTS_H
#define JM_PAPER_AMOUNTS_H

#include <stddef.h>

struct amount {
    char text[112];
};

struct amount_unit {
    double size;
    const char *name;
};

struct amount_unit amount_energy_unit(double energy_j);

/* "97.27 kJ", or with an error that is not NAN, "97.27 ± 0.02 kJ". */
struct amount amount_energy(double energy_j, double err_j, double share);
struct amount amount_watt_hours(double energy_j, double share);
struct amount amount_power(double power_w, double share);
struct amount amount_co2(double co2_g, double share);
struct amount amount_cost(double cost, double share);
struct amount amount_time(double duration_s);

/* Rounded down, so that nothing short of a limit prints as the limit. */
struct amount amount_percent(double share);

/* A share, as a percentage with two digits. */
struct amount amount_spread(double share);

/* "100,000", or with a noun, "1 run" and "2 runs". */
struct amount amount_count(double count, const char *noun);

/* "2026-03-01 14:05", in UTC. */
struct amount amount_date(double unix_s);

#endif
