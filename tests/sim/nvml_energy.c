/* The counter, power readings, fields and the sample ring. */
#include "base/units.h"
#include "call.h"

static const double low_glitch_j = 200;
static const double high_glitch_j = 1e9;

static unsigned long long read_energy_mj(struct card *card) {
    double joules = counter_joules(card);
    if (card->config->glitch != GLITCH_NONE) {
        joules = card->config->glitch == GLITCH_LOW ? fmin(low_glitch_j, joules / 2) : joules + high_glitch_j;
        card->config->glitch = GLITCH_NONE;
    }
    return (unsigned long long)llround(joules * 1000);
}

static int64_t newest_update(const struct card *card, const struct sensor *sensor) {
    return sensor_update_at(card, sensor, card->state->now_ns - sensor->lag_ns);
}

static unsigned read_power_mw(struct card *card, int64_t window_ns) {
    struct config *config = card->config;
    if (config->zero_power > 0) {
        config->zero_power--;
        return 0;
    }
    return sensor_milliwatts(card, &config->power, newest_update(card, &config->power), window_ns);
}

static long long unix_us(const struct call *call, int64_t instant_ns) {
    return (instant_ns + call->sim->shared->unix_offset_ns) / JM_US;
}

int nvmlDeviceGetTotalEnergyConsumption(struct gpu *gpu, unsigned long long *energy_mj) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_ENERGY), energy_mj) &&
        call_allowed(&call, call.card->config->counter.status)) {
        *energy_mj = read_energy_mj(call.card);
    }
    return call_end(&call);
}

int nvmlDeviceGetPowerUsage(struct gpu *gpu, unsigned *power_mw) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_POWER), power_mw) &&
        call_allowed(&call, call.card->config->power.status)) {
        *power_mw = read_power_mw(call.card, call.card->config->power.window_ns);
    }
    return call_end(&call);
}

static int kind_of_field(unsigned id) {
    if (id == FIELD_ENERGY || id == FIELD_SCOPED_ENERGY) {
        return CALL_ENERGY;
    }
    if (id == FIELD_POWER_INSTANT) {
        return CALL_INSTANT;
    }
    return id == FIELD_POWER_AVERAGE ? CALL_POWER : CALL_FIELDS;
}

static int give_u32(struct gpu_field *field, unsigned value) {
    field->type = VALUE_U32;
    field->value.u32 = value;
    return NVML_SUCCESS;
}

static int give_u64(struct gpu_field *field, unsigned long long value) {
    field->type = VALUE_U64;
    field->value.u64 = value;
    return NVML_SUCCESS;
}

static int give_power(struct card *card, struct gpu_field *field, int status, int64_t window_ns) {
    if (field->scope != (unsigned)card->config->field_scope) {
        return NVML_NOT_SUPPORTED;
    }
    status = status ? status : card->config->power.status;
    return status ? status : give_u32(field, read_power_mw(card, window_ns));
}

static int read_field(struct card *card, struct gpu_field *field) {
    const struct config *config = card->config;
    switch (field->id) {
    case FIELD_ENERGY:
    case FIELD_SCOPED_ENERGY:
        return config->counter.status ? config->counter.status : give_u64(field, read_energy_mj(card));
    case FIELD_POWER_AVERAGE:
        return give_power(card, field, config->average_status, config->average_window_ns);
    case FIELD_POWER_INSTANT:
        return give_power(card, field, config->instant_status, config->instant_window_ns);
    case FIELD_MIN_LIMIT:
        return give_u32(field, milliwatts(config->min_limit_w));
    case FIELD_MAX_LIMIT:
        return give_u32(field, milliwatts(config->max_limit_w));
    case FIELD_DEFAULT_LIMIT:
        return give_u32(field, milliwatts(config->default_limit_w));
    case FIELD_LIMIT:
        return give_u32(field, milliwatts(card_limit_w(card)));
    case FIELD_CAPPED_NS:
        return give_u64(field, (unsigned long long)card->state->capped_ns);
    case FIELD_THERMAL_NS:
        return give_u64(field, (unsigned long long)card->state->hot_ns);
    case FIELD_HARDWARE_THERMAL_NS:
    case FIELD_POWER_BRAKE_NS:
        return give_u64(field, 0);
    default:
        return NVML_NOT_SUPPORTED;
    }
}

int nvmlDeviceGetFieldValues(struct gpu *gpu, int count, struct gpu_field *fields) {
    int kinds = KIND(CALL_FIELDS);
    for (int i = 0; fields && i < count; i++) {
        kinds |= KIND(kind_of_field(fields[i].id));
    }
    struct call call;
    if (call_begin(&call, gpu, kinds, fields && count > 0)) {
        for (int i = 0; i < count; i++) {
            fields[i].unix_us = unix_us(&call, call.card->state->now_ns);
            fields[i].latency_us = call.latency_after_ns / JM_US;
            fields[i].status = read_field(call.card, &fields[i]);
        }
    }
    return call_end(&call);
}

/* A sample is stamped when it appears, so a lag is not to be seen in the stamps. */
static unsigned long long stamp_us(const struct call *call, int64_t update) {
    const struct sensor *ring = &call->card->config->ring;
    return (unsigned long long)unix_us(call, sensor_instant_ns(call->card, ring, update) + ring->lag_ns);
}

static struct gpu_sample sample_of(const struct call *call, int64_t update) {
    const struct config *config = call->card->config;
    struct gpu_sample sample = {.unix_us = stamp_us(call, update)};
    sample.value.u64 = config->ring_junk ? random_bits(call->card->state->seed, JUNK, update) : 0;
    sample.value.u32 = sensor_milliwatts(call->card, &config->ring, update, config->ring.window_ns);
    return sample;
}

static int read_ring(const struct call *call, unsigned long long since_us, unsigned *count,
                     struct gpu_sample *samples) {
    const struct config *config = call->card->config;
    const int64_t newest = newest_update(call->card, &config->ring);
    unsigned fresh = 0;
    while (fresh < (unsigned)config->ring_entries && stamp_us(call, newest - fresh) > since_us) {
        fresh++;
    }
    if (fresh == 0) {
        return NVML_NOT_FOUND;
    }
    *count = samples && *count < fresh ? *count : fresh;
    for (unsigned i = 0; samples && i < *count; i++) {
        samples[i] = sample_of(call, newest - fresh + 1 + i);
    }
    return NVML_SUCCESS;
}

int nvmlDeviceGetSamples(struct gpu *gpu, int type, unsigned long long since_us, int *value_type,
                         unsigned *count, struct gpu_sample *samples) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_SAMPLES), value_type && count && (!samples || *count > 0)) &&
        call_allowed(&call, type == SAMPLES_POWER ? call.card->config->ring.status : NVML_NOT_SUPPORTED)) {
        *value_type = VALUE_U32;
        call.status = read_ring(&call, since_us, count, samples);
    }
    return call_end(&call);
}
