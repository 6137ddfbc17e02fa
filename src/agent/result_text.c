#include "agent/result_text.h"

#include <math.h>
#include <stdio.h>

struct writer {
    jm_text *text;
    bool stored;
};

static void put_bytes(struct writer *out, const char *bytes, size_t length) {
    jm_text *text = out->text;
    if (!jm_array_reserve(text, text->count + length + 1)) {
        out->stored = false;
        return;
    }
    memcpy(text->at + text->count, bytes, length);
    text->count += length;
    text->at[text->count] = '\0';
}

static inline void put(struct writer *out, const char *plain) {
    put_bytes(out, plain, strlen(plain));
}

static void put_tree(struct writer *out, json_t *value) {
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    out->stored &= text != NULL;
    put(out, text != NULL ? text : "");
    free(text);
    json_decref(value);
}

static void put_text(struct writer *out, const char *text) {
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~' && text[length] != '"' && text[length] != '\\') {
        length++;
    }
    if (text[length] != '\0') {
        put_tree(out, jm_json_text(text));
        return;
    }
    put(out, "\"");
    put_bytes(out, text, length);
    put(out, "\"");
}

/* digits / 10^decimals, without zeros at the end of the fraction but the first. */
static void put_decimal(struct writer *out, uint64_t digits, int decimals) {
    char text[48];
    char *first = text + sizeof text;
    for (; decimals > 1 && digits % 10 == 0; decimals--) {
        digits /= 10;
    }
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place == decimals && decimals > 0) {
            *--first = '.';
        }
        *--first = (char)('0' + digits % 10);
    }
    put_bytes(out, first, (size_t)(text + sizeof text - first));
}

/* Fifteen digits, and sixteen of what is very large or small. */
static void put_number(struct writer *out, double value) {
    static const double tens[] = {1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14,
                                  1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    enum { LEAST_DECIMALS = 6 };
    if (!isfinite(value) || value == 0) {
        put(out, value == 0 ? "0.0" : "null");
    } else if (value < 1e-8 || value >= 1e9) {
        char text[32];
        snprintf(text, sizeof text, "%.15e", value);
        put(out, text);
    } else {
        size_t more = 0;
        while (more + 1 < JM_COUNT_OF(tens) && value * tens[more] < 1e14) {
            more++;
        }
        put_decimal(out, (uint64_t)llround(value * tens[more]), LEAST_DECIMALS + (int)more);
    }
}

static void put_hundredths(struct writer *out, float value) {
    if (value >= 0 && value < 1e9) {
        put_decimal(out, (uint64_t)llround(value * 100.0), 2);
    } else {
        put_number(out, round(value * 100.0) / 100);
    }
}

/* A field after the first. */
#define FIELD(key, how, value) (put(out, ",\"" key "\":"), how(out, value))

static void put_truth(struct writer *out, bool value) {
    put(out, value ? "true" : "false");
}

static void put_integer(struct writer *out, int64_t value) {
    put(out, value < 0 ? "-" : "");
    put_decimal(out, (uint64_t)llabs(value), 0);
}

static void put_throttle(struct writer *out, int throttle) {
    if (throttle > 0) {
        put_tree(out, jm_throttle_json(throttle));
    } else {
        put(out, "[]");
    }
}

static void put_health(struct writer *out, const struct jm_health_tally *health) {
    if (health->readings == 0) {
        put(out, "null");
        return;
    }
    put(out, "{\"clock_mhz\":");
    put_hundredths(out, health->mean[JM_CLOCK_MHZ]);
    FIELD("clock_pct", put_hundredths, health->mean[JM_CLOCK_PCT]);
    FIELD("busy_pct", put_hundredths, health->mean[JM_BUSY_PCT]);
    FIELD("mem_busy_pct", put_hundredths, health->mean[JM_MEM_BUSY_PCT]);
    FIELD("throttled_pct", put_hundredths, health->mean[JM_THROTTLED_PCT]);
    FIELD("throttle_reasons", put_throttle, health->throttle);
    FIELD("temp_start_c", put_hundredths, health->temp_start_c);
    FIELD("temp_end_c", put_hundredths, health->temp_end_c);
    FIELD("temp_max_c", put_hundredths, health->temp_max_c);
    FIELD("power_limit_w", put_hundredths, health->power_limit_w);
    put(out, "}");
}

static void put_joules_by_name(struct writer *out, const struct jm_result *result, size_t first, size_t end) {
    put(out, "{");
    for (size_t i = first; i < end; i++) {
        put(out, i > first ? "," : "");
        put_text(out, result->meters[i].name);
        put(out, ":");
        const struct jm_tally *tally = &result->meters[i].tally;
        put_number(out,
                   i >= result->device_count && tally->flags & JM_FLAG_UNMEASURED ? NAN : tally->energy_j);
    }
    put(out, "}");
}

static void put_meters(struct writer *out, const struct jm_result *result) {
    put(out, "[");
    for (size_t i = 0; i < result->device_count; i++) {
        const struct jm_result_meter *meter = &result->meters[i];
        put(out, i > 0 ? ",{\"id\":" : "{\"id\":");
        put_text(out, meter->id);
        FIELD("name", put_text, meter->name);
        FIELD("kind", put_text, jm_kind_word(meter->kind));
        FIELD("covers", put_text, jm_cover_word(meter->covers));
        FIELD("index", put_integer, meter->index);
        FIELD("method", put_text, jm_method_word(meter->tally.method));
        FIELD("energy_j", put_number, meter->tally.energy_j);
        FIELD("energy_err_j", put_number, JM_Z95 * sqrt(jm_tally_variance(&meter->tally)));
        FIELD("peak_w", put_number, jm_result_device_peak_w(result, i));
        FIELD("partial", put_truth, (meter->tally.flags & JM_FLAG_UNMEASURED) != 0);
        FIELD("gpu", put_health, &meter->tally.health);
        put(out, "}");
    }
    put(out, "]");
}

/* Few machines have such a meter, so they may take the slow way. */
static void put_machine(struct writer *out, const struct jm_result *result) {
    for (size_t i = 0; i < result->meter_count; i++) {
        if (result->meters[i].speaks_for_machine) {
            json_t *whole = jm_result_to_json(result);
            put_tree(out, json_incref(json_object_get(whole, "whole_machine")));
            json_decref(whole);
            return;
        }
    }
    put(out, "null");
}

static void put_warnings(struct writer *out, const jm_warnings *warnings, bool as_codes) {
    put(out, as_codes ? ",\"warning_codes\":[" : ",\"warnings\":[");
    for (size_t i = 0; i < warnings->count; i++) {
        put(out, i > 0 ? "," : "");
        put_text(out, as_codes ? warnings->at[i].code : warnings->at[i].text);
    }
    put(out, "]");
}

static void put_figures(struct writer *out, const struct jm_result *result) {
    FIELD("started_at", put_number, result->started_at);
    FIELD("duration_s", put_number, result->duration_s);
    FIELD("energy_j", put_number, jm_result_figure(result, JM_ENERGY_J));
    FIELD("energy_err_j", put_number, jm_result_figure(result, JM_ENERGY_ERR_J));
    FIELD("avg_w", put_number, jm_result_figure(result, JM_AVG_W));
    FIELD("peak_w", put_number, jm_result_figure(result, JM_PEAK_W));
    FIELD("gpu_energy_j", put_number, jm_result_figure(result, JM_GPU_ENERGY_J));
    FIELD("cpu_energy_j", put_number, jm_result_figure(result, JM_CPU_ENERGY_J));
    FIELD("units", put_number, jm_result_figure(result, JM_UNITS));
    FIELD("energy_per_unit_j", put_number, jm_result_figure(result, JM_ENERGY_PER_UNIT_J));
    FIELD("co2_g", put_number, jm_result_figure(result, JM_CO2_G));
    FIELD("cost", put_number, jm_result_figure(result, JM_COST));
    if (isnan(result->tariff.co2_g_per_kwh) || result->tariff.co2_basis[0] == '\0') {
        FIELD("co2_basis", put, "null");
    } else {
        FIELD("co2_basis", put_text, result->tariff.co2_basis);
    }
    FIELD("pue", put_number, result->tariff.pue);
    FIELD("samples", put_integer, result->sum.samples);
}

bool agent_add_result(jm_text *text, uint64_t serial, const struct jm_result *result) {
    enum { USUAL_BYTES = 640 };
    struct writer *out = &(struct writer){text, true};
    (void)jm_array_reserve(text, text->count + USUAL_BYTES * (result->device_count + 1));
    put(out, "{\"id\":\"p");
    put_decimal(out, serial, 0);
    put(out, "\",\"schema\":1");
    FIELD("name", put_text, result->name);
    FIELD("host", put_text, result->host);
    put_figures(out, result);
    FIELD("source", put_text, jm_result_source(result));
    put(out, ",\"devices\":");
    put_joules_by_name(out, result, 0, result->device_count);
    FIELD("meters", put_meters, result);
    put(out, ",\"uncounted\":");
    put_joules_by_name(out, result, result->device_count, result->meter_count);
    FIELD("whole_machine", put_machine, result);
    FIELD("gpu", put_health, &result->sum.health);
    put(out, ",\"exit_code\":null,\"attribution\":null");
    FIELD("partial", put_truth, result->sum.is_partial);
    FIELD("final", put_truth, result->sum.is_final);
    put_warnings(out, &result->warnings, false);
    put_warnings(out, &result->warnings, true);
    put(out, "}");
    return out->stored;
}
