/* Loads and starts NVIDIA's library, and puts its errors into words. */
#include <dlfcn.h>

#include "base/text.h"
#include "meters/found.h"
#include "meters/nvidia.h"
#include "platform/system.h"

static const char SUBJECT[] = "NVIDIA GPUs";
#ifdef _WIN32
static const char INSTALL[] = "if this machine has one, install the NVIDIA driver";
#else
static const char INSTALL[] = "if this machine has one, install the NVIDIA driver; start a container with "
                              "--gpus all (Docker) or --nv (Apptainer)";
#endif
static const char REINSTALL[] = "reinstall the NVIDIA driver, and check that nvidia-smi works";

bool jm_nvml_is_unsupported(jm_nvml_code code) {
    return code == JM_NVML_ERROR_NOT_SUPPORTED || code == JM_NVML_ERROR_FUNCTION_NOT_FOUND ||
           code == JM_NVML_ERROR_DEPRECATED;
}

const char *jm_nvml_reason(const struct jm_nvml *nvml, jm_nvml_code code) {
    switch (code) {
    case JM_NVML_ERROR_NOT_SUPPORTED:
        return "not supported";
    case JM_NVML_ERROR_NO_PERMISSION:
        return "no permission";
    case JM_NVML_ERROR_DRIVER_NOT_LOADED:
        return "the driver is not loaded";
    case JM_NVML_ERROR_TIMEOUT:
        return "the driver does not answer";
    case JM_NVML_ERROR_FUNCTION_NOT_FOUND:
        return "this driver lacks the call";
    case JM_NVML_ERROR_GPU_IS_LOST:
        return "the GPU is lost";
    case JM_NVML_ERROR_LIB_RM_VERSION_MISMATCH:
        return "driver/library version mismatch";
    case JM_NVML_ERROR_NOT_READY:
        return "not ready";
    default: {
        const char *text = nvml->api.error_string != NULL ? nvml->api.error_string(code) : NULL;
        return text != NULL ? text : "unknown error";
    }
    }
}

const char *jm_nvml_cure(jm_nvml_code code) {
    switch (code) {
    case JM_NVML_ERROR_NO_PERMISSION:
    case JM_NVML_ERROR_OPERATING_SYSTEM:
        return "give this user access to /dev/nvidia* (often the video group), or ask the scheduler or "
               "container for the card";
    case JM_NVML_ERROR_GPU_IS_LOST:
    case JM_NVML_ERROR_RESET_REQUIRED:
        return "reset the card or reboot; dmesg shows the cause as an Xid error";
    case JM_NVML_ERROR_LIB_RM_VERSION_MISMATCH:
        return "reboot, so that the kernel loads the driver that was installed last";
    default:
        return "check that nvidia-smi works here; in a container, restart the container";
    }
}

/* function is the address of a function pointer, which ISO C does not let dlsym() fill by a cast. */
static void load_symbol(void *library, const char *symbol, void *function) {
    void *address = dlsym(library, symbol);
    const char *version = strstr(symbol, "_v2");
    if (address == NULL && version != NULL) {
        char plain[64];
        jm_format_text(plain, sizeof plain, "%.*s", (int)(version - symbol), symbol);
        address = dlsym(library, plain);
    }
    memcpy(function, (const void *)&address, sizeof address);
}

/* The size of an entry goes with the version, so no version may stand in for another. */
static struct jm_nvml_lister load_lister(void *library, const char *kind) {
    static const struct {
        const char *suffix;
        unsigned entry_bytes;
    } versions[] = {{"_v3", 24}, {"_v2", 24}, {"", 16}};
    /* The first 535 drivers lengthened the entry without a new version. Only they have just one of these. */
    const bool is_early_535 = dlsym(library, "nvmlDeviceGetConfComputeMemSizeInfo") != NULL &&
                              dlsym(library, "nvmlDeviceGetRunningProcessDetailList") == NULL;
    struct jm_nvml_lister lister = {0};
    for (size_t i = 0; lister.list == NULL && i < JM_COUNT_OF(versions); i++) {
        char symbol[64];
        jm_format_text(symbol, sizeof symbol, "nvmlDeviceGet%sRunningProcesses%s", kind, versions[i].suffix);
        void *address = dlsym(library, symbol);
        memcpy((void *)&lister.list, (const void *)&address, sizeof address);
        lister.entry_bytes = i == 0 && is_early_535 ? 32 : versions[i].entry_bytes;
    }
    return lister;
}

static void load_api(void *library, struct jm_nvml_api *api) {
#define LOAD(member, symbol, ...) load_symbol(library, #symbol, (void *)&api->member);
    JM_NVML_FUNCTIONS(LOAD)
#undef LOAD
    load_symbol(library, "nvmlErrorString", (void *)&api->error_string);
    api->listers[JM_NVML_COMPUTE] = load_lister(library, "Compute");
    api->listers[JM_NVML_GRAPHICS] = load_lister(library, "Graphics");
    api->listers[JM_NVML_MPS] = load_lister(library, "MPSCompute");
}

static jm_status explain_no_library(enum jm_notice_weight if_absent, struct jm_found *found) {
    /* The loader names a library by its path once it has found it. */
    const char *error = dlerror();
    if (error != NULL && *error == '/') {
        return jm_found_notice(found, JM_NOTICE_UNMEASURED, "gpu_driver_failed", SUBJECT, REINSTALL,
                               "the driver's library does not load: %s", error);
    }
    return jm_found_notice(found, if_absent, "no_gpu_driver", SUBJECT, INSTALL, "%s was not found",
                           jm_system.nvml_library);
}

static jm_status explain_no_start(const struct jm_nvml *nvml, jm_nvml_code code,
                                  enum jm_notice_weight if_absent, struct jm_found *found) {
    if (code == JM_NVML_ERROR_DRIVER_NOT_LOADED || code == JM_NVML_ERROR_LIBRARY_NOT_FOUND ||
        code == JM_NVML_ERROR_GPU_NOT_FOUND) {
        return jm_found_notice(found, if_absent, "no_gpu_driver", SUBJECT, INSTALL,
                               "%s is installed, but answers: %s", jm_system.nvml_library,
                               jm_nvml_reason(nvml, code));
    }
    return jm_found_notice(found, JM_NOTICE_UNMEASURED, "gpu_driver_failed", SUBJECT,
                           code == JM_NVML_ERROR_FUNCTION_NOT_FOUND ? REINSTALL : jm_nvml_cure(code),
                           "NVML does not start: %s", jm_nvml_reason(nvml, code));
}

jm_status jm_nvml_open(enum jm_notice_weight if_absent, struct jm_found *found, struct jm_nvml **opened) {
    *opened = NULL;
    /* Never unloaded: a thread may hang in it for good. */
    void *library = dlopen(jm_system.nvml_library, RTLD_LAZY | RTLD_LOCAL);
    if (library == NULL) {
        return explain_no_library(if_absent, found);
    }
    struct jm_nvml *nvml = calloc(1, sizeof *nvml);
    if (nvml == NULL) {
        return jm_fail_memory();
    }
    load_api(library, &nvml->api);
    const jm_nvml_code code = nvml->api.init != NULL ? nvml->api.init() : JM_NVML_ERROR_FUNCTION_NOT_FOUND;
    if (code != JM_NVML_SUCCESS) {
        const jm_status status = explain_no_start(nvml, code, if_absent, found);
        free(nvml);
        return status;
    }
    if (JM_NVML_CALL(nvml, driver_version, nvml->version, sizeof nvml->version) != JM_NVML_SUCCESS) {
        nvml->version[0] = '\0';
    }
    nvml->version[sizeof nvml->version - 1] = '\0';
    atomic_init(&nvml->holders, 1);
    *opened = nvml;
    return JM_OK;
}

struct jm_nvml *jm_nvml_hold(struct jm_nvml *nvml) {
    atomic_fetch_add(&nvml->holders, 1);
    return nvml;
}

void jm_nvml_release(struct jm_nvml *nvml) {
    if (atomic_fetch_sub(&nvml->holders, 1) > 1) {
        return;
    }
    /* NVML counts its users, so this leaves it running for a program that started it too. */
    if (nvml->api.shutdown != NULL) {
        nvml->api.shutdown();
    }
    free(nvml);
}
