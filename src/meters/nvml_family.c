/* A card's architecture. Old drivers have no call for it. */
#include "meters/nvidia.h"

bool jm_nvml_has_model(const char *name, const char *model) {
    const char *at = strstr(name, model);
    return at != NULL && (at[strlen(model)] < '0' || at[strlen(model)] > '9');
}

static unsigned by_capability(int major, int minor) {
    switch (major) {
    case 3:
        return JM_NVML_DEVICE_ARCH_KEPLER;
    case 5:
        return JM_NVML_DEVICE_ARCH_MAXWELL;
    case 6:
        return JM_NVML_DEVICE_ARCH_PASCAL;
    case 7:
        return minor < 5 ? JM_NVML_DEVICE_ARCH_VOLTA : JM_NVML_DEVICE_ARCH_TURING;
    case 8:
        return minor < 9 ? JM_NVML_DEVICE_ARCH_AMPERE : JM_NVML_DEVICE_ARCH_ADA;
    default:
        return JM_NVML_UNKNOWN_ARCHITECTURE;
    }
}

static unsigned by_name(const char *name) {
    /* The first match holds: Pascal's TITAN X and Xp come before Maxwell's GTX TITAN X. */
    static const struct {
        unsigned architecture;
        const char *models[10];
    } families[] = {
        {JM_NVML_DEVICE_ARCH_PASCAL,
         {"(Pascal)", "TITAN Xp", "GTX 1050", "GTX 1060", "GTX 1070", "GTX 1080", "P100", "P40", "P4"}},
        {JM_NVML_DEVICE_ARCH_MAXWELL, {"GTX TITAN X", "GTX 950", "GTX 960", "GTX 970", "GTX 980"}},
        {JM_NVML_DEVICE_ARCH_PASCAL, {"TITAN X"}},
        {JM_NVML_DEVICE_ARCH_KEPLER, {"K40", "K80"}},
        {JM_NVML_DEVICE_ARCH_VOLTA, {"TITAN V", "V100"}},
        {JM_NVML_DEVICE_ARCH_TURING, {"T4", "TITAN RTX", "RTX 2060", "RTX 2070", "RTX 2080"}},
        {JM_NVML_DEVICE_ARCH_AMPERE, {"A100", "A30", "A800"}},
    };
    for (size_t i = 0; i < JM_COUNT_OF(families); i++) {
        for (const char *const *model = families[i].models; *model != NULL; model++) {
            if (jm_nvml_has_model(name, *model)) {
                return families[i].architecture;
            }
        }
    }
    return JM_NVML_UNKNOWN_ARCHITECTURE;
}

unsigned jm_nvml_architecture(const struct jm_nvml *nvml, jm_nvml_device device) {
    unsigned architecture = JM_NVML_UNKNOWN_ARCHITECTURE;
    if (JM_NVML_CALL(nvml, architecture, device, &architecture) == JM_NVML_SUCCESS &&
        architecture != JM_NVML_UNKNOWN_ARCHITECTURE) {
        return architecture;
    }
    int major = 0, minor = 0;
    if (JM_NVML_CALL(nvml, capability, device, &major, &minor) == JM_NVML_SUCCESS && major > 0) {
        return by_capability(major, minor);
    }
    char name[JM_NVML_DEVICE_NAME_V2_BUFFER_SIZE + 1] = "";
    return JM_NVML_CALL(nvml, name, device, name, sizeof name - 1) == JM_NVML_SUCCESS
               ? by_name(name)
               : JM_NVML_UNKNOWN_ARCHITECTURE;
}
