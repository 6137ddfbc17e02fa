#include "session/json.h"

#include <math.h>

#include "base/text.h"

json_t *jm_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *jm_json_text(const char *text) {
    json_t *value = json_string(text);
    char *repaired = value == NULL ? strdup(text) : NULL;
    if (repaired != NULL) {
        value = json_string(jm_repair_utf8(repaired));
        free(repaired);
    }
    return value;
}

json_t *jm_json_text_or_null(const char *text) {
    return text == NULL || text[0] == '\0' ? json_null() : jm_json_text(text);
}

static int add_bytes(const char *bytes, size_t length, void *context) {
    jm_text *text = context;
    if (!jm_array_reserve(text, text->count + length + 1)) {
        return -1;
    }
    memcpy(text->at + text->count, bytes, length);
    text->count += length;
    text->at[text->count] = '\0';
    return 0;
}

bool jm_text_add(jm_text *text, const char *more) {
    return add_bytes(more, strlen(more), text) == 0;
}

bool jm_text_add_json(jm_text *text, json_t *value) {
    /* Sixteen digits keep the microseconds of a Unix time. */
    const bool stored = value != NULL && json_dump_callback(value, add_bytes, text,
                                                            JSON_COMPACT | JSON_REAL_PRECISION(16)) == 0;
    json_decref(value);
    return stored;
}

jm_status jm_json_hand_over(json_t *value, char **json) {
    if (json == NULL) {
        json_decref(value);
        return jm_fail(JM_INVALID, "json must not be NULL");
    }
    jm_text text = {0};
    if (!jm_text_add_json(&text, value)) {
        jm_array_free(&text);
    }
    *json = text.at;
    return *json != NULL ? JM_OK : jm_fail_memory();
}

void jm_text_free(char *text) {
    free(text);
}

json_t *jm_throttle_json(int throttle) {
    static const char *const reasons[] = {"power_cap", "hardware_slowdown", "software_thermal",
                                          "hardware_thermal", "power_brake"};
    json_t *list = json_array();
    for (size_t bit = 0; bit < JM_COUNT_OF(reasons); bit++) {
        if (throttle > 0 && throttle & 1 << bit) {
            json_array_append_new(list, json_string(reasons[bit]));
        }
    }
    return list;
}

static json_t *rounded(float value) {
    return jm_json_number(round(value * 100.0) / 100);
}

json_t *jm_health_json(const struct jm_health_tally *health) {
    if (health->readings == 0) {
        return json_null();
    }
    return json_pack("{so so so so so so so so so so}",                        //
                     "clock_mhz", rounded(health->mean[JM_CLOCK_MHZ]),         //
                     "clock_pct", rounded(health->mean[JM_CLOCK_PCT]),         //
                     "busy_pct", rounded(health->mean[JM_BUSY_PCT]),           //
                     "mem_busy_pct", rounded(health->mean[JM_MEM_BUSY_PCT]),   //
                     "throttled_pct", rounded(health->mean[JM_THROTTLED_PCT]), //
                     "throttle_reasons", jm_throttle_json(health->throttle),   //
                     "temp_start_c", rounded(health->temp_start_c),            //
                     "temp_end_c", rounded(health->temp_end_c),                //
                     "temp_max_c", rounded(health->temp_max_c),                //
                     "power_limit_w", rounded(health->power_limit_w));
}

const char *jm_kind_word(enum jm_meter_kind kind) {
    static const char *const words[] = {
        [JM_METER_GPU] = "gpu", [JM_METER_CPU] = "cpu", [JM_METER_DRAM] = "dram", [JM_METER_OTHER] = "other"};
    return words[kind];
}

const char *jm_method_word(enum jm_method method) {
    static const char *const words[] = {[JM_METHOD_COUNTER] = "counter",
                                        [JM_METHOD_COARSE_COUNTER] = "coarse_counter",
                                        [JM_METHOD_POWERMETRICS] = "powermetrics",
                                        [JM_METHOD_AGENT_COUNTER] = "agent_counter",
                                        [JM_METHOD_ANCHORED_RING] = "anchored_ring",
                                        [JM_METHOD_ANCHORED_POWER] = "anchored_power",
                                        [JM_METHOD_RING] = "power_ring",
                                        [JM_METHOD_POWER] = "power",
                                        [JM_METHOD_ESTIMATE] = "estimate"};
    return words[method];
}
