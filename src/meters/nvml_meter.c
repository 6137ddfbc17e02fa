/* Reads one NVIDIA card. */
#include <limits.h>

#include "base/text.h"
#include "meters/found.h"
#include "meters/nvidia.h"

/* The driver's ring holds about 120 samples. */
enum { RING_ROOM = 1024 };

/* Grace Hopper modules are sold for up to 1000 W, while their limits speak of the GPU alone. */
#define MODULE_CEILING_W 1500.0

enum source { COUNTER, POWER, INSTANT, RING, SOURCE_COUNT };

struct card_meter {
    struct jm_meter meter;
    struct jm_nvml *nvml;
    jm_nvml_device device;
    bool whole_module;
    bool has_answered[SOURCE_COUNT];
    struct jm_nvml_sample ring[RING_ROOM];
};

static struct card_meter *card_of(struct jm_meter *meter) {
    return (struct card_meter *)meter;
}

/* Drivers say "not supported" now and then of a call that works, so once it has that is a passing failure. */
static enum jm_read judge(struct card_meter *card, enum source source, jm_nvml_code code) {
    if (code == JM_NVML_SUCCESS) {
        card->has_answered[source] = true;
        return JM_READ_OK;
    }
    jm_meter_failed(&card->meter, jm_nvml_reason(card->nvml, code));
    return jm_nvml_is_unsupported(code) && !card->has_answered[source] ? JM_READ_UNSUPPORTED : JM_READ_FAILED;
}

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    struct card_meter *card = card_of(meter);
    unsigned long long energy_mj = 0;
    const enum jm_read read =
        judge(card, COUNTER, JM_NVML_CALL(card->nvml, energy, card->device, &energy_mj));
    if (read != JM_READ_OK) {
        return read;
    }
    if (energy_mj > UINT64_MAX / 1000) {
        return jm_meter_failed(meter, "the driver answered with an impossible energy");
    }
    *energy_uj = energy_mj * 1000;
    return JM_READ_OK;
}

/* No running card draws nothing, and all ones means "not available". */
static bool is_power(unsigned milliwatts) {
    return milliwatts > 0 && milliwatts < UINT_MAX;
}

static enum jm_read judge_power(struct card_meter *card, enum source source, jm_nvml_code code,
                                unsigned milliwatts, double *watts) {
    const enum jm_read read = judge(card, source, code);
    if (read != JM_READ_OK) {
        return read;
    }
    if (!is_power(milliwatts)) {
        return jm_meter_failed(&card->meter, "the driver answered with 0 W or no figure");
    }
    *watts = milliwatts / 1e3;
    return JM_READ_OK;
}

static jm_nvml_code read_field(const struct card_meter *card, unsigned id, unsigned *milliwatts) {
    struct jm_nvml_field field = {
        .id = id, .scope = card->whole_module ? JM_NVML_POWER_SCOPE_MODULE : JM_NVML_POWER_SCOPE_GPU};
    const jm_nvml_code code = JM_NVML_CALL(card->nvml, fields, card->device, 1, &field);
    *milliwatts = field.value.milliwatts;
    return code != JM_NVML_SUCCESS ? code : field.code;
}

static enum jm_read read_power(struct jm_meter *meter, double *watts) {
    struct card_meter *card = card_of(meter);
    unsigned milliwatts = 0;
    const jm_nvml_code code = card->whole_module ? read_field(card, JM_NVML_FI_DEV_POWER_AVERAGE, &milliwatts)
                                                 : JM_NVML_CALL(card->nvml, power, card->device, &milliwatts);
    return judge_power(card, POWER, code, milliwatts, watts);
}

static enum jm_read read_instant(struct jm_meter *meter, double *watts) {
    unsigned milliwatts = 0;
    const jm_nvml_code code = read_field(card_of(meter), JM_NVML_FI_DEV_POWER_INSTANT, &milliwatts);
    return judge_power(card_of(meter), INSTANT, code, milliwatts, watts);
}

static int by_time(const void *a, const void *b) {
    const unsigned long long first = ((const struct jm_nvml_sample *)a)->unix_us;
    const unsigned long long second = ((const struct jm_nvml_sample *)b)->unix_us;
    return (first > second) - (first < second);
}

/* Leaves the real samples after since_unix_us, oldest first, each instant once. Returns their number. */
static size_t tidy_ring(struct jm_nvml_sample *ring, size_t count, unsigned long long since_unix_us) {
    qsort(ring, count, sizeof *ring, by_time);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (ring[i].unix_us > since_unix_us && ring[i].unix_us < INT64_MAX / 1000 &&
            is_power(ring[i].value.milliwatts)) {
            since_unix_us = ring[i].unix_us;
            ring[kept++] = ring[i];
        }
    }
    return kept;
}

static enum jm_read read_ring(struct jm_meter *meter, int64_t since_unix_us, struct jm_ring_sample *samples,
                              size_t *count) {
    struct card_meter *card = card_of(meter);
    const unsigned long long since = since_unix_us > 0 ? (unsigned long long)since_unix_us : 0;
    const unsigned kind = card->whole_module ? JM_NVML_MODULE_POWER_SAMPLES : JM_NVML_TOTAL_POWER_SAMPLES;
    unsigned value_type = 0, filled = RING_ROOM;
    const jm_nvml_code code =
        JM_NVML_CALL(card->nvml, samples, card->device, kind, since, &value_type, &filled, card->ring);
    if (code == JM_NVML_ERROR_NOT_FOUND) {
        *count = 0;
        return JM_READ_OK;
    }
    const enum jm_read read = judge(card, RING, code);
    if (read != JM_READ_OK) {
        return read;
    }
    const size_t fresh = tidy_ring(card->ring, filled < RING_ROOM ? filled : RING_ROOM, since);
    *count = fresh < *count ? fresh : *count;
    const struct jm_nvml_sample *newest = card->ring + fresh - *count;
    for (size_t i = 0; i < *count; i++) {
        samples[i] = (struct jm_ring_sample){(int64_t)newest[i].unix_us, newest[i].value.milliwatts / 1e3};
    }
    return JM_READ_OK;
}

static enum jm_read read_health(struct jm_meter *meter, struct jm_health *health) {
    const struct card_meter *card = card_of(meter);
    return jm_nvml_health(card->nvml, card->device, health)
               ? JM_READ_OK
               : jm_meter_failed(meter, "the card reports no clock, temperature, load or limit");
}

static void read_controls(struct jm_meter *meter, struct jm_controls *controls) {
    *controls = jm_nvml_controls(card_of(meter)->nvml, card_of(meter)->device);
}

static void close_card(struct jm_meter *meter) {
    jm_nvml_release(card_of(meter)->nvml);
    free(meter);
}

/* Grace Hopper's counter covers the CPU too, and power must cover the same to be held against it. */
static void widen_to_module(struct card_meter *card) {
    struct jm_meter_info *info = &card->meter.info;
    unsigned milliwatts = 0;
    info->covers = JM_COVERS_GPU_AND_CPU;
    card->whole_module = true;
    card->whole_module = read_field(card, JM_NVML_FI_DEV_POWER_AVERAGE, &milliwatts) == JM_NVML_SUCCESS;
    info->facts.ceiling_w =
        info->facts.ceiling_w > MODULE_CEILING_W ? info->facts.ceiling_w : MODULE_CEILING_W;
    jm_format_text(
        info->note, sizeof info->note, "its counter covers the whole module, Grace CPU included; %s",
        card->whole_module ? "so does its power reading" : "its power reading covers the GPU only");
}

jm_status jm_nvml_add_meter(struct jm_nvml *nvml, const struct jm_nvml_card *card, struct jm_found *found) {
    static const struct jm_meter_ops ops = {
        .read_counter = read_counter,
        .read_power = read_power,
        .read_instant = read_instant,
        .read_ring = read_ring,
        .read_health = read_health,
        .read_controls = read_controls,
        .close = close_card,
    };
    struct card_meter *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return jm_fail_memory();
    }
    made->nvml = jm_nvml_hold(nvml);
    made->device = card->device;
    made->meter.ops = &ops;
    made->meter.fragility = jm_nvml_fragility(card->name);
    struct jm_meter_info *info = &made->meter.info;
    *info = (struct jm_meter_info){.backend = "nvml",
                                   .kind = JM_METER_GPU,
                                   .index = card->index,
                                   .counted = true,
                                   .facts = jm_nvml_facts(nvml, card)};
    jm_nvml_card_title(card, info->name, sizeof info->name);
    jm_copy_text(info->driver, sizeof info->driver, nvml->version);
    if (*card->uuid != '\0') {
        jm_copy_text(info->id, sizeof info->id, card->uuid);
    } else {
        jm_format_text(info->id, sizeof info->id, "nvml:%d:%s", card->index, card->name);
    }
    struct jm_nvml_pci pci = {0};
    if (JM_NVML_CALL(nvml, pci, card->device, &pci) == JM_NVML_SUCCESS) {
        jm_format_text(info->pci, sizeof info->pci, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
    }
    if (strstr(card->name, "GH200") != NULL) {
        widen_to_module(made);
    }
    return jm_found_add(found, &made->meter);
}
