/* Starting NVML, and finding and naming cards. */
#include <stdio.h>
#include <string.h>

#include "call.h"

static int copy_text(char *to, unsigned size, const char *text) {
    if (strlen(text) >= size) {
        return NVML_INSUFFICIENT_SIZE;
    }
    memcpy(to, text, strlen(text) + 1);
    return NVML_SUCCESS;
}

static bool begin_driver_call(struct call *call, bool arguments_valid) {
    return call_begin(call, handle_of(0, 0), KIND(CALL_INIT), arguments_valid);
}

int nvmlInit_v2(void) {
    if (!machine_enter()) {
        return NVML_DRIVER_NOT_LOADED;
    }
    struct call call;
    if (!begin_driver_call(&call, true)) {
        machine_leave();
    }
    return call_end(&call);
}

int nvmlInitWithFlags(unsigned flags) {
    (void)flags;
    return nvmlInit_v2();
}

int nvmlShutdown(void) {
    return machine_leave() ? NVML_SUCCESS : NVML_UNINITIALIZED;
}

const char *nvmlErrorString(int status) {
    static const char *const texts[] = {
        [NVML_SUCCESS] = "Success",
        [NVML_UNINITIALIZED] = "Uninitialized",
        [NVML_INVALID_ARGUMENT] = "Invalid Argument",
        [NVML_NOT_SUPPORTED] = "Not Supported",
        [NVML_NO_PERMISSION] = "Insufficient Permissions",
        [NVML_NOT_FOUND] = "Not Found",
        [NVML_INSUFFICIENT_SIZE] = "Insufficient Size",
        [NVML_DRIVER_NOT_LOADED] = "Driver Not Loaded",
        [NVML_TIMEOUT] = "Timeout",
        [NVML_GPU_IS_LOST] = "GPU is lost",
        [NVML_RESET_REQUIRED] = "GPU requires reset",
        [NVML_OPERATING_SYSTEM] = "GPU access blocked by the operating system",
        [NVML_LIB_RM_VERSION_MISMATCH] = "Driver/library version mismatch",
        [NVML_ARGUMENT_VERSION_MISMATCH] = "Argument version mismatch",
        [NVML_NOT_READY] = "System is not in ready state",
    };
    return status >= 0 && status <= NVML_NOT_READY && texts[status] ? texts[status] : "Unknown Error";
}

int nvmlSystemGetDriverVersion(char *version, unsigned size) {
    struct call call;
    if (begin_driver_call(&call, version)) {
        call.status = copy_text(version, size, call.card->config->driver_version);
    }
    return call_end(&call);
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    struct call call;
    if (begin_driver_call(&call, count)) {
        *count = (unsigned)call.sim->shared->gpus;
    }
    return call_end(&call);
}

static int give_handle(struct gpu *found, struct gpu **gpu) {
    struct call call;
    if (call_begin(&call, found, KIND(CALL_HANDLE), gpu)) {
        *gpu = found;
    }
    return call_end(&call);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu) {
    return give_handle(index < MAX_GPUS ? handle_of((int)index, 0) : NULL, gpu);
}

/* A slice's UUID shares no part with its card's, as on real cards. */
static void uuid_of(const struct config *config, int slice, char uuid[TEXT_SIZE]) {
    memcpy(uuid, config->uuid, TEXT_SIZE);
    if (slice > 0) {
        uint64_t bits = (uint64_t)slice;
        for (const char *letter = config->uuid; *letter; letter++) {
            bits = random_bits(bits, IDENTITY, *letter);
        }
        snprintf(uuid, TEXT_SIZE, "MIG-%08x-0000-5000-8000-0000%08x", (unsigned)(bits >> 32), (unsigned)bits);
    }
}

static struct gpu *find_uuid(struct sim *sim, const char *wanted) {
    struct gpu *found = NULL;
    for (int index = 0; index < sim->shared->gpus && !found; index++) {
        struct card *card = &sim->cards[index];
        card_lock(card);
        for (int slice = 0; slice <= card->config->mig_slices && !found; slice++) {
            char uuid[TEXT_SIZE];
            uuid_of(card->config, slice, uuid);
            found = strcmp(uuid, wanted) == 0 ? handle_of(index, slice) : NULL;
        }
        card_unlock(card);
    }
    return found;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct gpu **gpu) {
    struct sim *sim = machine_entered() ? machine_acquire() : NULL;
    const bool searching = sim && uuid;
    struct gpu *found = searching ? find_uuid(sim, uuid) : NULL;
    machine_release(sim);
    return searching && !found ? NVML_NOT_FOUND : give_handle(found, gpu);
}

int nvmlDeviceGetIndex(struct gpu *gpu, unsigned *index) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), index)) {
        *index = (unsigned)(call.slice > 0 ? call.slice - 1 : call.index);
    }
    return call_end(&call);
}

int nvmlDeviceGetName(struct gpu *gpu, char *name, unsigned size) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), name)) {
        char full[2 * TEXT_SIZE];
        snprintf(full, sizeof full, "%s%s", call.card->config->name, call.slice > 0 ? " MIG 1g.10gb" : "");
        call.status = copy_text(name, size, full);
    }
    return call_end(&call);
}

int nvmlDeviceGetUUID(struct gpu *gpu, char *uuid, unsigned size) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), uuid)) {
        char full[TEXT_SIZE];
        uuid_of(call.card->config, call.slice, full);
        call.status = copy_text(uuid, size, full);
    }
    return call_end(&call);
}

int nvmlDeviceGetPciInfo_v3(struct gpu *gpu, struct gpu_pci *pci) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), pci)) {
        *pci = (struct gpu_pci){.bus = (uint8_t)call.card->config->pci_bus, .device_id = 0x233010de};
        snprintf(pci->short_id, sizeof pci->short_id, "0000:%02X:00.0", (uint8_t)pci->bus);
        snprintf(pci->id, sizeof pci->id, "00000000:%02X:00.0", (uint8_t)pci->bus);
    }
    return call_end(&call);
}

int nvmlDeviceGetArchitecture(struct gpu *gpu, unsigned *architecture) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), architecture)) {
        *architecture = (unsigned)call.card->config->architecture;
    }
    return call_end(&call);
}

int nvmlDeviceGetCudaComputeCapability(struct gpu *gpu, int *major, int *minor) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), major && minor)) {
        *major = call.card->config->compute_major;
        *minor = call.card->config->compute_minor;
    }
    return call_end(&call);
}

int nvmlDeviceGetNumGpuCores(struct gpu *gpu, unsigned *cores) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), cores)) {
        *cores = (unsigned)call.card->config->cores;
    }
    return call_end(&call);
}

/* Of the presets, the A100 (8.0) and the H100 (9.0) can be split. */
static bool has_mig(const struct config *config) {
    return config->mig_slices > 0 ||
           (config->compute_major >= 8 && !config->fragile && !config->compute_minor);
}

int nvmlDeviceGetMigMode(struct gpu *gpu, unsigned *current, unsigned *pending) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), current && pending) &&
        call_allowed(&call, has_mig(call.card->config) ? NVML_SUCCESS : NVML_NOT_SUPPORTED)) {
        *current = *pending = call.card->config->mig_slices > 0;
    }
    return call_end(&call);
}

int nvmlDeviceIsMigDeviceHandle(struct gpu *gpu, unsigned *is_slice) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), is_slice)) {
        *is_slice = call.slice > 0;
    }
    return call_end(&call);
}

int nvmlDeviceGetMaxMigDeviceCount(struct gpu *gpu, unsigned *count) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_IDENTITY), count)) {
        *count = has_mig(call.card->config) ? MAX_MIG_SLICES : 0;
    }
    return call_end(&call);
}

int nvmlDeviceGetMigDeviceHandleByIndex(struct gpu *gpu, unsigned index, struct gpu **slice) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_HANDLE), slice && index < MAX_MIG_SLICES) &&
        call_allowed(&call, (int)index < call.card->config->mig_slices ? NVML_SUCCESS : NVML_NOT_FOUND)) {
        *slice = handle_of(call.index, (int)index + 1);
    }
    return call_end(&call);
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(struct gpu *slice, struct gpu **gpu) {
    struct call call;
    if (call_begin(&call, slice, KIND(CALL_HANDLE), gpu) &&
        call_allowed(&call, call.slice > 0 ? NVML_SUCCESS : NVML_INVALID_ARGUMENT)) {
        *gpu = handle_of(call.index, 0);
    }
    return call_end(&call);
}
