#ifndef JM_SESSION_OPTIONS_H
#define JM_SESSION_OPTIONS_H

#include "meters/meter.h"

enum jm_estimate_policy { JM_ESTIMATE_NEVER, JM_ESTIMATE_FALLBACK, JM_ESTIMATE_CPU };

/* Turns joules into CO2 and cost. What is not set is NAN, or "". */
struct jm_tariff {
    double co2_g_per_kwh, price_per_kwh, pue;
    char co2_basis[192]; /* where the intensity is from: country, year and credit, or the user */
};

struct jm_options {
    struct jm_meter_request request;
    int64_t interval_ns;
    enum jm_estimate_policy estimate;
    bool estimate_self;
    struct jm_tariff tariff;
    char record_path[4096];
    char project[256], name[256]; /* of a tracked session; else "" */
    bool trace;
    /* For the agent, which changes the meters that were found before any is read. May be NULL. */
    jm_status (*adapt_meters)(struct jm_found *found, void *context);
    void *adapt_context;
    bool is_onlooker; /* as top is: it reports no energy, so it shares a card with nobody */
};

/* Copies given (NULL: the defaults) and fills what it leaves unset from the settings file. */
jm_status jm_options_resolve(const struct jm_options *given, struct jm_options *resolved);

#endif
