#ifndef JM_SESSION_RESULT_H
#define JM_SESSION_RESULT_H

#include "session/warnings.h"

/* The counted meters together. */
struct jm_sum {
    double energy_j, err_j, separation_err_j;
    double gpu_j, cpu_j; /* these and the energy are NAN where nothing was measured */
    uint32_t samples;
    bool has_measured, has_estimated, is_partial, is_final;
    struct jm_health_tally health;
};

struct jm_sum jm_sum_of(const struct jm_session *session, const struct jm_past *figures);

bool jm_warn_of_figures(jm_warnings *warnings, const struct jm_session *session,
                        const struct jm_past *figures, const struct jm_sum *sum);

struct jm_result_meter {
    char id[sizeof((struct jm_meter_info *)0)->id], name[sizeof((struct jm_meter_info *)0)->name];
    enum jm_meter_kind kind;
    enum jm_meter_cover covers;
    bool speaks_for_machine;
    int index;
    struct jm_tally tally;
};

struct jm_result {
    char *name;
    char host[sizeof((struct jm_roster *)0)->host];
    double started_at, duration_s, units, peak_w;
    bool is_command;
    int exit_code;
    struct jm_sum sum;
    struct jm_tariff tariff;
    jm_warnings warnings;
    size_t device_count, meter_count; /* the measured meters, the counted ones first */
    struct jm_result_meter meters[];
};

/* With the books locked. NULL when memory is short. */
struct jm_result *jm_result_of_phase(struct jm_session *session, const struct jm_phase_entry *phase);

const char *jm_cover_word(enum jm_meter_cover covers);

json_t *jm_result_to_json(const struct jm_result *result);

#endif
