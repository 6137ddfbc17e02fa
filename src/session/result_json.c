#include <math.h>

#include "session/json.h"
#include "session/result.h"

static json_t *joules_by_name(const struct jm_result *result, size_t first, size_t end) {
    json_t *devices = json_object();
    for (const struct jm_result_meter *meter = result->meters + first; meter < result->meters + end;
         meter++) {
        /* Nothing else would say that an uncounted figure has a hole. */
        const bool has_hole =
            meter >= result->meters + result->device_count && meter->tally.flags & JM_FLAG_UNMEASURED;
        json_object_set_new(devices, meter->name, jm_json_number(has_hole ? NAN : meter->tally.energy_j));
    }
    return devices;
}

const char *jm_cover_word(enum jm_meter_cover covers) {
    static const char *const words[] = {[JM_COVERS_DEVICE] = "device",
                                        [JM_COVERS_GPU_AND_CPU] = "gpu_and_cpu",
                                        [JM_COVERS_MACHINE] = "machine"};
    return words[covers];
}

static json_t *machine_json(const struct jm_result *result) {
    double energy_j = 0;
    double variance = 0;
    size_t meters = 0;
    bool is_counted = false;
    for (size_t i = 0; i < result->meter_count; i++) {
        const struct jm_tally *tally = &result->meters[i].tally;
        if (result->meters[i].speaks_for_machine) {
            is_counted = i < result->device_count;
            energy_j += !is_counted && tally->flags & JM_FLAG_UNMEASURED ? NAN : tally->energy_j;
            variance += jm_tally_variance(tally);
            meters++;
        }
    }
    if (meters == 0 || isnan(energy_j)) {
        return json_null();
    }
    return json_pack("{so so sb}", "energy_j", jm_json_number(energy_j), "energy_err_j",
                     jm_json_number(JM_Z95 * sqrt(variance)), "counted", is_counted);
}

static json_t *meters_json(const struct jm_result *result) {
    json_t *meters = json_array();
    for (const struct jm_result_meter *meter = result->meters; meter < result->meters + result->device_count;
         meter++) {
        const struct jm_tally *tally = &meter->tally;
        json_array_append_new(
            meters,
            json_pack("{so so ss ss si ss so so so sb so}",        //
                      "id", jm_json_text(meter->id),               //
                      "name", jm_json_text(meter->name),           //
                      "kind", jm_kind_word(meter->kind),           //
                      "covers", jm_cover_word(meter->covers),      //
                      "index", meter->index,                       //
                      "method", jm_method_word(tally->method),     //
                      "energy_j", jm_json_number(tally->energy_j), //
                      "energy_err_j",
                      jm_json_number(JM_Z95 * sqrt(jm_tally_variance(tally))), //
                      "peak_w",
                      jm_json_number(jm_result_device_peak_w(result, (size_t)(meter - result->meters))), //
                      "partial", (tally->flags & JM_FLAG_UNMEASURED) != 0,                               //
                      "gpu", jm_health_json(&tally->health)));
    }
    return meters;
}

static const char *attribution(const struct jm_result *result) {
    if (!result->is_command) {
        return NULL;
    }
    if (result->device_count > 0 && result->meters[0].covers == JM_COVERS_MACHINE) {
        return "whole_machine";
    }
    if (!isnan(result->sum.gpu_j)) {
        return "whole_gpu";
    }
    return result->sum.has_measured || !result->sum.has_estimated ? "whole_device" : "cpu_time";
}

json_t *jm_result_to_json(const struct jm_result *result) {
    const struct jm_sum *sum = &result->sum;
    const bool has_co2 = !isnan(result->tariff.co2_g_per_kwh);
    json_t *object = json_pack("{si so so}", "schema", 1, "name", jm_json_text(result->name), "host",
                               jm_json_text(result->host));
    static const struct {
        const char *key;
        jm_figure figure;
    } figures[] = {
        {"started_at", JM_STARTED_AT},
        {"duration_s", JM_DURATION_S},
        {"energy_j", JM_ENERGY_J},
        {"energy_err_j", JM_ENERGY_ERR_J},
        {"avg_w", JM_AVG_W},
        {"peak_w", JM_PEAK_W},
        {"gpu_energy_j", JM_GPU_ENERGY_J},
        {"cpu_energy_j", JM_CPU_ENERGY_J},
        {"units", JM_UNITS},
        {"energy_per_unit_j", JM_ENERGY_PER_UNIT_J},
        {"co2_g", JM_CO2_G},
        {"cost", JM_COST},
    };
    for (size_t i = 0; i < JM_COUNT_OF(figures); i++) {
        json_object_set_new(object, figures[i].key,
                            jm_json_number(jm_result_figure(result, figures[i].figure)));
    }
    json_t *rest =
        json_pack("{so so sI ss so so so so so so ss? sb sb}",                                     //
                  "co2_basis", jm_json_text_or_null(has_co2 ? result->tariff.co2_basis : NULL),    //
                  "pue", jm_json_number(result->tariff.pue),                                       //
                  "samples", (json_int_t)sum->samples,                                             //
                  "source", jm_result_source(result),                                              //
                  "devices", joules_by_name(result, 0, result->device_count),                      //
                  "meters", meters_json(result),                                                   //
                  "uncounted", joules_by_name(result, result->device_count, result->meter_count),  //
                  "whole_machine", machine_json(result),                                           //
                  "gpu", jm_health_json(&sum->health),                                             //
                  "exit_code", result->is_command ? json_integer(result->exit_code) : json_null(), //
                  "attribution", attribution(result),                                              //
                  "partial", sum->is_partial,                                                      //
                  "final", sum->is_final);
    if (json_object_update_new(object, rest) != 0) {
        json_decref(object);
        return NULL;
    }
    return jm_with_warnings(object, &result->warnings);
}

jm_status jm_result_json(const jm_result *result, char **json) {
    return result != NULL ? jm_json_hand_over(jm_result_to_json(result), json)
                          : jm_fail(JM_INVALID, "result must not be NULL");
}
