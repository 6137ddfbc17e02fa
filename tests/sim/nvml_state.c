/* Clocks, throttling, heat, utilisation and limits. */
#include "call.h"

enum clock_figure { CURRENT, HIGHEST, BASE };

static int get_clock(struct gpu *gpu, int type, enum clock_figure figure, unsigned *mhz) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_CLOCKS), mhz && type >= CLOCK_GRAPHICS && type <= CLOCK_MEMORY)) {
        const struct config *config = call.card->config;
        const long figures[] = {lround(call.card->state->clock_mhz), config->max_clock_mhz,
                                config->base_clock_mhz};
        *mhz = (unsigned)(type == CLOCK_MEMORY ? config->memory_clock_mhz : figures[figure]);
    }
    return call_end(&call);
}

int nvmlDeviceGetClockInfo(struct gpu *gpu, int type, unsigned *mhz) {
    return get_clock(gpu, type, CURRENT, mhz);
}

int nvmlDeviceGetMaxClockInfo(struct gpu *gpu, int type, unsigned *mhz) {
    return get_clock(gpu, type, HIGHEST, mhz);
}

int nvmlDeviceGetDefaultApplicationsClock(struct gpu *gpu, int type, unsigned *mhz) {
    return get_clock(gpu, type, BASE, mhz);
}

int nvmlDeviceGetCurrentClocksEventReasons(struct gpu *gpu, unsigned long long *reasons) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_THROTTLE), reasons)) {
        *reasons = call.card->state->reasons | (unsigned)call.card->config->extra_reasons;
    }
    return call_end(&call);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(struct gpu *gpu, unsigned long long *reasons) {
    return nvmlDeviceGetCurrentClocksEventReasons(gpu, reasons);
}

int nvmlDeviceGetTemperature(struct gpu *gpu, int sensor, unsigned *celsius) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_TEMPERATURE), celsius && sensor == 0)) {
        *celsius = (unsigned)lround(call.card->state->temperature_c);
    }
    return call_end(&call);
}

int nvmlDeviceGetTemperatureV(struct gpu *gpu, struct gpu_temperature *temperature) {
    if (!temperature || temperature->version != TEMPERATURE_VERSION) {
        return temperature ? NVML_ARGUMENT_VERSION_MISMATCH : NVML_INVALID_ARGUMENT;
    }
    return nvmlDeviceGetTemperature(gpu, temperature->sensor, (unsigned *)&temperature->celsius);
}

int nvmlDeviceGetUtilizationRates(struct gpu *gpu, struct gpu_utilization *utilization) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_UTILIZATION), utilization) &&
        call_allowed(&call, call.card->config->mig_slices > 0 ? NVML_NOT_SUPPORTED : NVML_SUCCESS)) {
        utilization->gpu_pct = (unsigned)lround(100 * card_busy_share(call.card));
        utilization->memory_pct = utilization->gpu_pct * 2 / 5;
    }
    return call_end(&call);
}

int nvmlDeviceGetPowerManagementLimit(struct gpu *gpu, unsigned *limit_mw) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_LIMITS), limit_mw)) {
        *limit_mw = milliwatts(card_limit_w(call.card));
    }
    return call_end(&call);
}

int nvmlDeviceGetEnforcedPowerLimit(struct gpu *gpu, unsigned *limit_mw) {
    return nvmlDeviceGetPowerManagementLimit(gpu, limit_mw);
}

int nvmlDeviceGetPowerManagementDefaultLimit(struct gpu *gpu, unsigned *limit_mw) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_LIMITS), limit_mw)) {
        *limit_mw = milliwatts(call.card->config->default_limit_w);
    }
    return call_end(&call);
}

int nvmlDeviceGetPowerManagementLimitConstraints(struct gpu *gpu, unsigned *min_mw, unsigned *max_mw) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_LIMITS), min_mw && max_mw)) {
        *min_mw = milliwatts(call.card->config->min_limit_w);
        *max_mw = milliwatts(call.card->config->max_limit_w);
    }
    return call_end(&call);
}

int nvmlDeviceSetPowerManagementLimit(struct gpu *gpu, unsigned limit_mw) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_SET_LIMIT), true) &&
        call_allowed(&call, call.card->config->set_limit_status)) {
        struct config config = *call.card->config;
        config.limit_w = limit_mw / 1000.0;
        const bool in_range = config.limit_w >= config.min_limit_w && config.limit_w <= config.max_limit_w;
        if (call_allowed(&call, in_range ? NVML_SUCCESS : NVML_INVALID_ARGUMENT)) {
            card_configure(call.card, &config);
        }
    }
    return call_end(&call);
}

static int lock_clocks(struct gpu *gpu, unsigned mhz, bool arguments_valid) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_SET_CLOCKS), arguments_valid) &&
        call_allowed(&call, call.card->config->set_clocks_status)) {
        struct config config = *call.card->config;
        config.locked_mhz =
            mhz == CLOCK_LIMIT_TDP ? config.base_clock_mhz : (int)fmin(mhz, config.max_clock_mhz);
        card_configure(call.card, &config);
    }
    return call_end(&call);
}

int nvmlDeviceSetGpuLockedClocks(struct gpu *gpu, unsigned min_mhz, unsigned max_mhz) {
    return lock_clocks(gpu, max_mhz, max_mhz > 0 && min_mhz <= max_mhz);
}

int nvmlDeviceResetGpuLockedClocks(struct gpu *gpu) {
    return lock_clocks(gpu, 0, true);
}
