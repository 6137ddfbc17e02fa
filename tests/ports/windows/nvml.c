/* nvml.dll for one H100: a counter that steps every 100 ms, and power as the mean of the last second. */
#include <stdio.h>
#include <stdlib.h>

#include "card.h"
#include "meters/nvml_api.h"

#define EXPORT(name, ...)                                                                                    \
    __declspec(dllexport) jm_nvml_code name(__VA_ARGS__);                                                    \
    jm_nvml_code name(__VA_ARGS__)

static struct card *card;

static int64_t latest_step_ns(void) {
    return jm_now_ns() / (100 * JM_MS) * (100 * JM_MS);
}

static jm_nvml_code give_text(const char *text, char *to, unsigned room) {
    snprintf(to, room, "%s", text);
    return JM_NVML_SUCCESS;
}

static jm_nvml_code give_number(unsigned number, unsigned *to) {
    *to = number;
    return JM_NVML_SUCCESS;
}

EXPORT(nvmlInit_v2, void) {
    card = card != NULL ? card : card_open();
    return JM_NVML_SUCCESS;
}

EXPORT(nvmlSystemGetDriverVersion, char *version, unsigned room) {
    return give_text("566.03", version, room);
}

EXPORT(nvmlDeviceGetCount_v2, unsigned *count) {
    return give_number(1, count);
}

EXPORT(nvmlDeviceGetHandleByIndex_v2, unsigned index, jm_nvml_device *device) {
    *device = (jm_nvml_device)card;
    return index == 0 ? JM_NVML_SUCCESS : JM_NVML_ERROR_INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetName, jm_nvml_device device, char *name, unsigned room) {
    (void)device;
    const char *other = getenv("STAND_IN_NAME");
    return give_text(other != NULL ? other : "NVIDIA H100 80GB HBM3", name, room);
}

EXPORT(nvmlDeviceGetUUID, jm_nvml_device device, char *uuid, unsigned room) {
    (void)device;
    return give_text("GPU-0a1b2c3d-0000-4000-8000-000000000001", uuid, room);
}

EXPORT(nvmlDeviceGetArchitecture, jm_nvml_device device, unsigned *architecture) {
    (void)device;
    return give_number(JM_NVML_DEVICE_ARCH_ADA + 1, architecture);
}

EXPORT(nvmlDeviceGetTotalEnergyConsumption, jm_nvml_device device, unsigned long long *energy_mj) {
    (void)device;
    *energy_mj = (unsigned long long)(card_joules(card, latest_step_ns()) * 1000);
    return JM_NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetPowerUsage, jm_nvml_device device, unsigned *power_mw) {
    (void)device;
    const int64_t at_ns = latest_step_ns();
    return give_number((unsigned)((card_joules(card, at_ns) - card_joules(card, at_ns - JM_S)) * 1000 + 0.5),
                       power_mw);
}
