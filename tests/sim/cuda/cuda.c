/* A stand-in for NVIDIA's CUDA driver library. A kernel draws KERNEL_W on a simulated card for the
 * nanoseconds in its first argument. It numbers the cards backwards, as CUDA may.
 *
 *   JM_SIM_CUDA_FAIL   the name of a call that fails
 *   JM_SIM_CUDA_PTX    a file that gets the module's text
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nvml_api.h"
#include "probe/cuda_api.h"
#include "sim.h"

#define DECLARE(member, symbol, ...) unsigned symbol(__VA_ARGS__);
PROBE_CUDA_FUNCTIONS(DECLARE)

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    NO_DEVICE = 100,
    INVALID_CONTEXT = 201,
    NOT_FOUND = 500,
    UNKNOWN = 999
};
enum { MOST_GPUS = 16, MULTIPROCESSORS = 132 };
static const double KERNEL_W = 240;

struct CUctx_st {
    int gpu;
    int64_t busy_until_ns;
};

static struct sim *sim;
static unsigned gpu_count;
static struct CUctx_st contexts[MOST_GPUS];
static _Thread_local struct CUctx_st *current;

static unsigned outcome_of(const char *call) {
    const char *failing = getenv("JM_SIM_CUDA_FAIL");
    return failing != NULL && strcmp(failing, call) == 0 ? UNKNOWN : SUCCESS;
}

unsigned cuInit(unsigned flags) {
    sim = sim != NULL ? sim : sim_attach(NULL);
    if (flags != 0 || sim == NULL || nvmlInit_v2() != 0 || nvmlDeviceGetCount_v2(&gpu_count) != 0) {
        return NO_DEVICE;
    }
    return outcome_of(__func__);
}

unsigned cuGetErrorName(unsigned code, const char **name) {
    *name = code == UNKNOWN ? "CUDA_ERROR_UNKNOWN" : NULL;
    return *name != NULL ? SUCCESS : INVALID_VALUE;
}

unsigned cuDeviceGetCount(int *count) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *count = visible != NULL && *visible == '\0' ? 0 : (int)gpu_count;
    return SUCCESS;
}

unsigned cuDeviceGet(int *device, int ordinal) {
    *device = (int)gpu_count - 1 - ordinal;
    return SUCCESS;
}

unsigned cuDeviceGetUuid(struct CUuuid_st *uuid, int device) {
    struct gpu *gpu = NULL;
    char text[96];
    if (nvmlDeviceGetHandleByIndex_v2((unsigned)device, &gpu) != 0 ||
        nvmlDeviceGetUUID(gpu, text, sizeof text) != 0) {
        return INVALID_VALUE;
    }
    const char *digits = text + strlen("GPU");
    for (int i = 0; i < PROBE_CUDA_UUID_BYTES; i++, digits += 2) {
        digits += *digits == '-';
        ((unsigned char *)uuid)[i] = (unsigned char)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    }
    return SUCCESS;
}

unsigned cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    *value = MULTIPROCESSORS;
    return attribute == PROBE_CUDA_MULTIPROCESSOR_COUNT && device >= 0 ? SUCCESS : INVALID_VALUE;
}

unsigned cuDevicePrimaryCtxRetain(struct CUctx_st **context, int device) {
    contexts[device].gpu = device;
    *context = &contexts[device];
    return outcome_of(__func__);
}

unsigned cuDevicePrimaryCtxRelease(int device) {
    current = current == &contexts[device] ? NULL : current;
    return SUCCESS;
}

unsigned cuCtxSetCurrent(struct CUctx_st *context) {
    current = context;
    return SUCCESS;
}

unsigned cuModuleLoadData(struct CUmod_st **module, const void *image) {
    const char *path = getenv("JM_SIM_CUDA_PTX");
    FILE *copy = path != NULL ? fopen(path, "w") : NULL;
    if (copy != NULL) {
        fputs(image, copy);
        fclose(copy);
    }
    *module = (struct CUmod_st *)image;
    return current == NULL ? INVALID_CONTEXT : outcome_of(__func__);
}

unsigned cuModuleGetFunction(struct CUfunc_st **function, struct CUmod_st *module, const char *name) {
    char entry[96];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    *function = (struct CUfunc_st *)strstr((char *)module, entry);
    return *function != NULL ? SUCCESS : NOT_FOUND;
}

unsigned cuLaunchKernel(struct CUfunc_st *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        struct CUstream_st *stream, void **arguments, void **extra) {
    (void)shared_bytes, (void)stream, (void)extra;
    if (current == NULL || function == NULL || grid_x * grid_y * grid_z == 0 ||
        block_x * block_y * block_z > 1024) {
        return INVALID_VALUE;
    }
    const int64_t now_ns = sim_now_ns();
    current->busy_until_ns = (current->busy_until_ns > now_ns ? current->busy_until_ns : now_ns) +
                             (int64_t) * (uint64_t *)arguments[0];
    sim_load_for(sim, current->gpu, KERNEL_W, current->busy_until_ns - now_ns);
    return outcome_of(__func__);
}

unsigned cuCtxSynchronize(void) {
    if (current == NULL) {
        return INVALID_CONTEXT;
    }
    if (sim_now_ns() < current->busy_until_ns) {
        sim_sleep_until(current->busy_until_ns);
    }
    return outcome_of(__func__);
}
