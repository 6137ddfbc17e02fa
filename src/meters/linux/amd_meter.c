/* Reads one AMD card. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "meters/linux/amd.h"
#include "platform/files.h"

static const double DEFAULT_CEILING_W = 1000;
static const int64_t AVERAGE_DELAY_NS = JM_S;
static const int64_t SLOW_AVERAGE_DELAY_NS = 3 * JM_S;
/* Some firmware keeps only 32 bits of the counter. */
static const uint64_t NARROW_RANGE_UJ = UINT64_C(65536) * 1000000;

struct amd_meter {
    struct jm_meter meter;
    struct jm_amd_card card;
};

static bool energy_from(const struct jm_amd_card *card, enum jm_amd_source source, uint64_t *energy_uj) {
    struct jm_amd_metrics metrics;
    switch (source) {
    case JM_AMD_SMI:
        return card->handle != NULL && jm_amdsmi_energy(card->handle, energy_uj);
    case JM_AMD_METRICS:
        if (!jm_amd_read_metrics(&card->drm.device, &metrics) || !metrics.has_energy) {
            return false;
        }
        *energy_uj = metrics.energy_uj;
        return true;
    default:
        return jm_read_unsigned(jm_folder_in(&card->drm.hwmon, "energy1_input").path, energy_uj);
    }
}

static const char *hwmon_attribute(enum jm_amd_source source) {
    return source == JM_AMD_HWMON_INPUT ? "power1_input" : "power1_average";
}

/* Not above 0 where there is no figure. */
static double power_from(const struct jm_amd_card *card, enum jm_amd_source source, bool *is_average) {
    struct jm_amd_metrics metrics;
    double watts = 0;
    switch (source) {
    case JM_AMD_SMI:
        return card->handle != NULL && jm_amdsmi_power(card->handle, &watts, is_average) ? watts : 0;
    case JM_AMD_METRICS:
        jm_amd_read_metrics(&card->drm.device, &metrics);
        *is_average = metrics.is_average;
        return metrics.watts;
    default:
        *is_average = source == JM_AMD_HWMON_AVERAGE;
        return jm_attribute_number(&card->drm.hwmon, hwmon_attribute(source)) / 1e6;
    }
}

/* An idle card of a laptop is switched off, and its driver then refuses to answer. */
static bool is_off(const struct jm_amd_card *card) {
    return jm_attribute_is(&card->drm.device, "power/runtime_status", "suspended");
}

void jm_amd_probe(struct jm_amd_card *card) {
    for (enum jm_amd_source source = JM_AMD_SMI; !card->has_counted && source <= JM_AMD_HWMON_INPUT;
         source++) {
        uint64_t energy_uj = 0;
        if (energy_from(card, source, &energy_uj) && (card->energy == JM_AMD_NONE || energy_uj > 0)) {
            card->energy = source;
            card->has_counted = energy_uj > 0;
        }
    }
    for (enum jm_amd_source source = JM_AMD_SMI; card->power == JM_AMD_NONE && source <= JM_AMD_HWMON_AVERAGE;
         source++) {
        card->power = power_from(card, source, &card->power_is_average) > 0 ? source : JM_AMD_NONE;
    }
    if (card->power == JM_AMD_NONE && is_off(card)) {
        card->power =
            jm_has_attribute(&card->drm.hwmon, "power1_input") ? JM_AMD_HWMON_INPUT : JM_AMD_HWMON_AVERAGE;
        card->power_is_average = true;
    }
}

static const struct jm_amd_card *card_of(const struct jm_meter *meter) {
    return &((const struct amd_meter *)meter)->card;
}

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    return energy_from(card_of(meter), card_of(meter)->energy, energy_uj)
               ? JM_READ_OK
               : jm_meter_failed(meter, "the driver gives no energy count");
}

static enum jm_read read_power(struct jm_meter *meter, double *watts) {
    const struct jm_amd_card *card = card_of(meter);
    if (card->power == JM_AMD_NONE) {
        return JM_READ_UNSUPPORTED;
    }
    bool is_average = false;
    const double read_w = power_from(card, card->power, &is_average);
    if (!(read_w > 0) && !is_off(card)) {
        return jm_meter_failed(meter, "the driver gives no power figure");
    }
    *watts = fmax(read_w, 0);
    return JM_READ_OK;
}

/* Lines such as "1: 991Mhz *", where the star marks the level in use. */
static void read_clocks(const struct jm_folder *device, struct jm_health *health) {
    char levels[1024];
    jm_attribute_text(device, "pp_dpm_sclk", levels, sizeof levels);
    for (const char *colon = strchr(levels, ':'); colon != NULL; colon = strchr(colon + 1, ':')) {
        const float mhz = (float)strtoul(colon + 1, NULL, 10);
        health->max_clock_mhz = fmaxf(health->max_clock_mhz, mhz);
        health->clock_mhz = colon[strcspn(colon, "*\n")] == '*' ? mhz : health->clock_mhz;
    }
}

static enum jm_read read_health(struct jm_meter *meter, struct jm_health *health) {
    const struct jm_folder *device = &card_of(meter)->drm.device, *hwmon = &card_of(meter)->drm.hwmon;
    const double edge_c = jm_attribute_number(hwmon, "temp1_input") / 1e3;
    const double limit_w = jm_attribute_number(hwmon, "power1_cap") / 1e6;
    const double clock_mhz = jm_attribute_number(hwmon, "freq1_input") / 1e6;
    struct jm_health read = {
        .clock_mhz = NAN,
        .max_clock_mhz = NAN,
        .busy_pct = (float)jm_attribute_number(device, "gpu_busy_percent"),
        .mem_busy_pct = (float)jm_attribute_number(device, "mem_busy_percent"),
        .temp_c = (float)(isnan(edge_c) ? jm_attribute_number(hwmon, "temp2_input") / 1e3 : edge_c),
        .power_limit_w = limit_w > 0 ? (float)limit_w : NAN,
        .throttle = -1};
    read_clocks(device, &read);
    read.clock_mhz = isnan(clock_mhz) ? read.clock_mhz : (float)clock_mhz;
    if (isnan(read.clock_mhz) && isnan(read.busy_pct) && isnan(read.temp_c) && isnan(read.power_limit_w)) {
        return JM_READ_UNSUPPORTED;
    }
    *health = read;
    return JM_READ_OK;
}

static void read_controls(struct jm_meter *meter, struct jm_controls *controls) {
    (void)meter;
    *controls = (struct jm_controls){JM_NOT_SUPPORTED, JM_NOT_SUPPORTED, NAN, NAN, NAN};
}

static void close_card(struct jm_meter *meter) {
    free(meter);
}

static struct jm_sensor_facts facts_of(const struct jm_amd_card *card) {
    const double cap_w = fmax(jm_attribute_number(&card->drm.hwmon, "power1_cap_max"),
                              jm_attribute_number(&card->drm.hwmon, "power1_cap")) /
                         1e6;
    const double ceiling_w = cap_w >= 10 && cap_w <= 5000 ? cap_w : DEFAULT_CEILING_W;
    /* Nobody has published how a current reading samples, so it is taken to miss most of the time. */
    struct jm_sensor_facts facts = {
        .power_period_ns = 100 * JM_MS, .power_window_ns = 25 * JM_MS, .ceiling_w = ceiling_w};
    if (card->is_slow || card->is_apu || card->power_is_average) {
        facts = jm_delayed_power(card->is_slow ? SLOW_AVERAGE_DELAY_NS : AVERAGE_DELAY_NS, ceiling_w);
    }
    facts.wrap_uj = card->energy == JM_AMD_HWMON_INPUT ? 0 : NARROW_RANGE_UJ;
    return facts;
}

jm_status jm_amd_add_meter(const struct jm_amd_card *card, const struct jm_meter_info *info,
                           struct jm_found *found) {
    static const char *const backends[] = {[JM_AMD_SMI] = "amdsmi",
                                           [JM_AMD_METRICS] = "gpu_metrics",
                                           [JM_AMD_HWMON_INPUT] = "hwmon",
                                           [JM_AMD_HWMON_AVERAGE] = "hwmon"};
    static const struct jm_meter_ops with_counter = {.read_counter = read_counter,
                                                     .read_power = read_power,
                                                     .read_health = read_health,
                                                     .read_controls = read_controls,
                                                     .close = close_card};
    static const struct jm_meter_ops without_counter = {.read_power = read_power,
                                                        .read_health = read_health,
                                                        .read_controls = read_controls,
                                                        .close = close_card};
    struct amd_meter *made = malloc(sizeof *made);
    if (made == NULL) {
        return jm_fail_memory();
    }
    const bool has_counter = card->energy != JM_AMD_NONE;
    *made = (struct amd_meter){
        {.ops = has_counter ? &with_counter : &without_counter, .info = *info, .fragility = JM_STURDY},
        *card};
    made->card.reporter = NULL;
    made->meter.info.facts = facts_of(card);
    jm_copy_text(made->meter.info.backend, sizeof info->backend,
                 backends[has_counter ? card->energy : card->power]);
    return jm_found_add(found, &made->meter);
}
