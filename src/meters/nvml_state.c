/* A card's clocks, heat and limits, and what may be set on it. */
#include <math.h>
#include <unistd.h>

#include "meters/nvidia.h"

static float clock_mhz(jm_nvml_code (*get)(jm_nvml_device, unsigned, unsigned *), jm_nvml_device device) {
    unsigned mhz = 0;
    return get != NULL && get(device, JM_NVML_CLOCK_SM, &mhz) == JM_NVML_SUCCESS ? (float)mhz : NAN;
}

static double limit_w(jm_nvml_code (*get)(jm_nvml_device, unsigned *), jm_nvml_device device) {
    unsigned milliwatts = 0;
    return get != NULL && get(device, &milliwatts) == JM_NVML_SUCCESS && milliwatts > 0 ? milliwatts / 1e3
                                                                                        : NAN;
}

static float temperature_c(const struct jm_nvml *nvml, jm_nvml_device device) {
    struct jm_nvml_temperature reading = {JM_NVML_TEMPERATURE_VERSION, JM_NVML_TEMPERATURE_GPU, 0};
    if (JM_NVML_CALL(nvml, temperature_v, device, &reading) == JM_NVML_SUCCESS) {
        return (float)reading.celsius;
    }
    unsigned celsius = 0;
    const jm_nvml_code code = JM_NVML_CALL(nvml, temperature, device, JM_NVML_TEMPERATURE_GPU, &celsius);
    return code == JM_NVML_SUCCESS ? (float)celsius : NAN;
}

static int throttle_bits(const struct jm_nvml *nvml, jm_nvml_device device) {
    static const struct {
        unsigned long long reason;
        enum jm_throttle throttle;
    } meanings[] = {
        {JM_NVML_REASON_SW_POWER_CAP, JM_THROTTLE_POWER_CAP},
        {JM_NVML_REASON_HW_SLOWDOWN, JM_THROTTLE_HARDWARE_SLOWDOWN},
        {JM_NVML_REASON_SW_THERMAL_SLOWDOWN, JM_THROTTLE_SOFTWARE_THERMAL},
        {JM_NVML_REASON_HW_THERMAL_SLOWDOWN, JM_THROTTLE_HARDWARE_THERMAL},
        {JM_NVML_REASON_HW_POWER_BRAKE_SLOWDOWN, JM_THROTTLE_POWER_BRAKE},
    };
    unsigned long long reasons = 0;
    if (JM_NVML_CALL(nvml, event_reasons, device, &reasons) != JM_NVML_SUCCESS &&
        JM_NVML_CALL(nvml, throttle_reasons, device, &reasons) != JM_NVML_SUCCESS) {
        return -1;
    }
    int bits = 0;
    for (size_t i = 0; i < JM_COUNT_OF(meanings); i++) {
        bits |= (reasons & meanings[i].reason) != 0 ? (int)meanings[i].throttle : 0;
    }
    return bits;
}

bool jm_nvml_health(const struct jm_nvml *nvml, jm_nvml_device device, struct jm_health *health) {
    struct jm_nvml_utilization busy = {0};
    const bool has_busy = JM_NVML_CALL(nvml, utilization, device, &busy) == JM_NVML_SUCCESS;
    const double enforced_w = limit_w(nvml->api.enforced_limit, device);
    const struct jm_health now = {
        .clock_mhz = clock_mhz(nvml->api.clock, device),
        .max_clock_mhz = clock_mhz(nvml->api.max_clock, device),
        .busy_pct = has_busy && busy.gpu_pct <= 100 ? (float)busy.gpu_pct : NAN,
        .mem_busy_pct = has_busy && busy.memory_pct <= 100 ? (float)busy.memory_pct : NAN,
        .temp_c = temperature_c(nvml, device),
        .power_limit_w = (float)(isnan(enforced_w) ? limit_w(nvml->api.limit, device) : enforced_w),
        .throttle = throttle_bits(nvml, device),
    };
    if (!has_busy && isnan(now.clock_mhz) && isnan(now.temp_c) && isnan(now.power_limit_w) &&
        now.throttle < 0) {
        return false;
    }
    *health = now;
    return true;
}

/* Being root proves nothing in a container, so the driver is asked, by setting the limit that is there. */
static enum jm_permission may_set_limit(const struct jm_nvml *nvml, jm_nvml_device device) {
    unsigned milliwatts = 0;
    jm_nvml_code code = JM_NVML_CALL(nvml, limit, device, &milliwatts);
    if (code == JM_NVML_SUCCESS) {
        code = JM_NVML_CALL(nvml, set_limit, device, milliwatts);
    }
    if (code == JM_NVML_SUCCESS) {
        return JM_PERMITTED;
    }
    if (code == JM_NVML_ERROR_NO_PERMISSION) {
        return JM_NEEDS_ROOT;
    }
    return jm_nvml_is_unsupported(code) ? JM_NOT_SUPPORTED : JM_PERMISSION_UNKNOWN;
}

/* A lock cannot be read back, so trying one would destroy another's. It takes the same right as a limit. */
static enum jm_permission may_lock_clocks(const struct jm_nvml *nvml, jm_nvml_device device,
                                          enum jm_permission limit) {
    const bool too_old = jm_nvml_architecture(nvml, device) < JM_NVML_DEVICE_ARCH_VOLTA;
    if (too_old || nvml->api.lock_clocks == NULL) {
        return JM_NOT_SUPPORTED;
    }
    if (limit == JM_PERMITTED || limit == JM_NEEDS_ROOT) {
        return limit;
    }
    return geteuid() == 0 ? JM_PERMISSION_UNKNOWN : JM_NEEDS_ROOT;
}

struct jm_controls jm_nvml_controls(const struct jm_nvml *nvml, jm_nvml_device device) {
    unsigned lowest_mw = 0, highest_mw = 0;
    const bool has_range =
        JM_NVML_CALL(nvml, limit_range, device, &lowest_mw, &highest_mw) == JM_NVML_SUCCESS;
    const enum jm_permission limit = may_set_limit(nvml, device);
    return (struct jm_controls){
        .power_limit = limit,
        .clock_lock = may_lock_clocks(nvml, device, limit),
        .min_limit_w = has_range ? lowest_mw / 1e3 : NAN,
        .max_limit_w = has_range ? highest_mw / 1e3 : NAN,
        .default_limit_w = limit_w(nvml->api.default_limit, device),
    };
}
