#include "virtual/probing.h"

#include <math.h>

#include "probe/probe.h"
#include "session/card_probe.h"
#include "virtual/sensor_kinds.h"

struct simulated_load {
    struct probe_load load;
    struct sim *sim;
    double watts;
    int64_t end_ns;
};

static jm_status start(struct probe_load *base, int64_t length_ns) {
    struct simulated_load *load = (struct simulated_load *)base;
    load->end_ns = jm_max_ns(load->end_ns, sim_now_ns()) + length_ns;
    return sim_load_for(load->sim, 0, load->watts, load->end_ns - sim_now_ns()) ? JM_OK : JM_IO;
}

static jm_status finish(struct probe_load *base) {
    sim_sleep_until(((struct simulated_load *)base)->end_ns);
    return JM_OK;
}

json_t *probing_run(const char *machine, unsigned seed, double watts) {
    struct rig *rig = rig_new(seed, machine);
    struct simulated_load load = {{start, finish, NULL}, rig->sim, watts, 0};
    json_t *findings = NULL;
    if (jm_find_gpus(&(struct jm_meter_request){.want_gpu = true}, &rig->found) == JM_OK &&
        probe_card(rig->found.meters.at[0], &load.load) == JM_OK) {
        findings = jm_card_load_probe(&rig->found.meters.at[0]->info);
    }
    rig_free(rig);
    return findings;
}

double probing_ms(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? 1000 * json_number_value(value) : NAN;
}

struct probing_miss probing_miss(const struct sensor_kind *kind, unsigned seed) {
    rig_forget_cards();
    json_t *findings = probing_run(kind->machine, seed, 240);
    const json_t *sensor = json_object_get(findings, kind->sensor);
    struct probing_miss miss = {probing_ms(sensor, "period_s") - kind->period_ms,
                                probing_ms(sensor, "window_s") - kind->window_ms,
                                probing_ms(sensor, "lag_s") - kind->lag_ms, false};
    miss.is_inside = fabs(miss.window_ms) <= probing_ms(sensor, "window_err_s") &&
                     fabs(miss.lag_ms) <= probing_ms(sensor, "lag_err_s");
    json_decref(findings);
    return miss;
}
