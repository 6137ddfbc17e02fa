#include "wrap/figures.h"

#include <math.h>

static size_t device_index(struct wrap_devices *devices, const char *name) {
    for (size_t i = 0; i < devices->count; i++) {
        if (strcmp(devices->names[i], name) == 0) {
            return i;
        }
    }
    if (devices->count == WRAP_MOST_DEVICES || (devices->names[devices->count] = strdup(name)) == NULL) {
        return WRAP_MOST_DEVICES;
    }
    return devices->count++;
}

void wrap_devices_free(struct wrap_devices *devices) {
    while (devices->count > 0) {
        free(devices->names[--devices->count]);
    }
}

/* sign is 1 or -1. */
static void add_result(struct wrap_figures *sum, const jm_result *result, double sign,
                       struct wrap_devices *devices) {
    const double energy_j = jm_result_figure(result, JM_ENERGY_J);
    sum->energy_j += sign * energy_j;
    sum->energy_err_j += jm_result_figure(result, JM_ENERGY_ERR_J);
    sum->duration_s += sign * jm_result_figure(result, JM_DURATION_S);
    sum->peak_w = sign > 0 ? fmax(sum->peak_w, jm_result_figure(result, JM_PEAK_W)) : sum->peak_w;
    sum->final = sum->final && jm_result_is_final(result);
    sum->partial = sum->partial || jm_result_is_partial(result);
    if (strcmp(jm_result_source(result), "estimated") == 0) {
        sum->source = "estimated";
        sum->estimated_j += sign * energy_j;
    } else if (strcmp(jm_result_source(result), "mixed") == 0) {
        sum->source = "mixed";
        sum->estimated_j += sign * jm_result_figure(result, JM_CPU_ENERGY_J);
    }
    for (size_t i = 0; i < jm_result_device_count(result); i++) {
        const size_t device = device_index(devices, jm_result_device_name(result, i));
        if (device < WRAP_MOST_DEVICES) {
            const double before_j = isnan(sum->device_j[device]) ? 0 : sum->device_j[device];
            sum->device_j[device] = before_j + sign * jm_result_device_energy_j(result, i);
            const double peak_w = sign > 0 ? jm_result_device_peak_w(result, i) : 0;
            sum->device_peak_w[device] = fmax(sum->device_peak_w[device], peak_w);
        }
    }
}

static bool add_between(struct wrap_figures *sum, jm_session *session, int64_t from_ns, int64_t to_ns,
                        double sign, struct wrap_devices *devices) {
    if (to_ns <= from_ns) {
        return true;
    }
    jm_result *result = NULL;
    if (jm_session_between(session, from_ns, to_ns, &result) != JM_OK) {
        return false;
    }
    add_result(sum, result, sign, devices);
    jm_result_free(result);
    return true;
}

static struct wrap_figures nothing(void) {
    struct wrap_figures figures = {.final = true, .source = "measured"};
    for (size_t i = 0; i < WRAP_MOST_DEVICES; i++) {
        figures.device_j[i] = NAN;
    }
    return figures;
}

bool wrap_measure(jm_session *session, const struct wrap_stretch *stretch, struct wrap_devices *devices,
                  struct wrap_figures *figures) {
    struct wrap_figures whole = nothing();
    if (!add_between(&whole, session, stretch->from_ns, stretch->to_ns, 1, devices) ||
        isnan(whole.energy_j)) {
        return false;
    }
    if (stretch->other_to_ns <= stretch->other_from_ns) {
        *figures = whole;
        return true;
    }
    struct wrap_figures steps = nothing();
    if (!add_between(&steps, session, stretch->other_to_ns, stretch->to_ns, 1, devices)) {
        /* The session has forgotten that instant, but not the window's start. */
        steps = whole;
        if (!add_between(&steps, session, stretch->from_ns, stretch->other_to_ns, -1, devices)) {
            return false;
        }
    }
    if (!add_between(&steps, session, stretch->from_ns, stretch->other_from_ns, 1, devices)) {
        return false;
    }
    steps.other_j = fmax(whole.energy_j - steps.energy_j, 0);
    steps.final = steps.final && whole.final;
    *figures = steps;
    return true;
}
