/* What is known of each family's power sensor. Periods and windows are those that Yang, Adamek and Armour
 * measured (SC24, arXiv 2312.02741). */
#include "base/text.h"
#include "base/units.h"
#include "meters/nvidia.h"

/* Above any card or module that reports no limit. */
#define DEFAULT_CEILING_W 3000.0

static struct jm_sensor_facts sensor(int period_ms, int window_ms, int instant_window_ms) {
    return (struct jm_sensor_facts){.power_period_ns = period_ms * JM_MS,
                                    .power_window_ns = window_ms * JM_MS,
                                    .instant_window_ns = instant_window_ms * JM_MS};
}

static bool is_ga100(const struct jm_nvml *nvml, const struct jm_nvml_card *card) {
    int major = 0, minor = 0;
    if (JM_NVML_CALL(nvml, capability, card->device, &major, &minor) == JM_NVML_SUCCESS && major == 8) {
        return minor == 0;
    }
    return jm_nvml_has_model(card->name, "A100") || jm_nvml_has_model(card->name, "A800") ||
           jm_nvml_has_model(card->name, "A30");
}

static struct jm_sensor_facts sensor_of(const struct jm_nvml *nvml, const struct jm_nvml_card *card) {
    const unsigned architecture = jm_nvml_architecture(nvml, card->device);
    if (architecture == JM_NVML_DEVICE_ARCH_PASCAL || architecture == JM_NVML_DEVICE_ARCH_VOLTA) {
        return sensor(20, 10, 10);
    }
    if (architecture == JM_NVML_DEVICE_ARCH_TURING) {
        return sensor(100, 100, 100);
    }
    if (architecture == JM_NVML_DEVICE_ARCH_AMPERE && is_ga100(nvml, card)) {
        return sensor(100, 25, 25);
    }
    if (architecture == JM_NVML_DEVICE_ARCH_AMPERE || architecture == JM_NVML_DEVICE_ARCH_ADA) {
        return sensor(100, jm_starts_with(nvml->version, "530.") ? 100 : 1000, 100);
    }
    /* Hopper's figures, which are the least favourable, serve for the unknown too. Kepler and Maxwell have no
     * window, but take about a second to follow a step. */
    return sensor(100, 1000, 25);
}

struct jm_sensor_facts jm_nvml_facts(const struct jm_nvml *nvml, const struct jm_nvml_card *card) {
    struct jm_sensor_facts facts = sensor_of(nvml, card);
    unsigned lowest_mw = 0, highest_mw = 0;
    const jm_nvml_code code = JM_NVML_CALL(nvml, limit_range, card->device, &lowest_mw, &highest_mw);
    facts.ceiling_w = code == JM_NVML_SUCCESS && highest_mw > 0 ? highest_mw / 1e3 : DEFAULT_CEILING_W;
    return facts;
}

enum jm_fragility jm_nvml_fragility(const char *card_name) {
    const bool known = strstr(card_name, "GeForce") != NULL || strstr(card_name, "RTX 6000 Ada") != NULL;
    return known ? JM_FRAGILE : JM_FRAGILITY_UNKNOWN;
}
