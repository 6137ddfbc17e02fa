/* Stands in for libamd_smi.so. JM_AMD_SMI holds the release, and then for each GPU five numbers and a name:
 *
 *     24 socket bdf counter_w current_w average_w name ...
 *
 * A negative figure is one that the GPU does not have. Like the real library before ROCm 7.2 it is not
 * thread-safe: calls that overlap end the process. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SUCCESS = 0,
    INVALID = 1,
    NOT_SUPPORTED = 2,
    DRIVER_NOT_LOADED = 34,
    MOST_GPUS = 64,
    VOLTAGE_MV = 800
};

struct gpu {
    long socket, bdf, counter_w, current_w, average_w;
    char name[64];
};

static struct gpu gpus[MOST_GPUS];
static uint32_t gpu_count, release;
static atomic_int callers;

int amdsmi_init(uint64_t flags);
int amdsmi_shut_down(void);
int amdsmi_get_socket_handles(uint32_t *count, struct gpu **sockets);
int amdsmi_get_processor_handles(const struct gpu *socket, uint32_t *count, struct gpu **handles);
int amdsmi_get_energy_count(const struct gpu *gpu, uint64_t *count, float *unit_uj, uint64_t *stamp_ns);
int amdsmi_get_power_info(const struct gpu *gpu, uint32_t *info);
int amdsmi_get_lib_version(uint32_t *version);
int amdsmi_get_gpu_device_bdf(const struct gpu *gpu, uint64_t *bdf);
int amdsmi_get_gpu_asic_info(const struct gpu *gpu, char *info);

static void take_time_alone(void) {
    if (atomic_fetch_add(&callers, 1) != 0) {
        abort();
    }
    nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    atomic_fetch_sub(&callers, 1);
}

int amdsmi_init(uint64_t flags) {
    char *rest = getenv("JM_AMD_SMI");
    if (rest == NULL || flags != 2) {
        return DRIVER_NOT_LOADED;
    }
    release = (uint32_t)strtol(rest, &rest, 0);
    for (gpu_count = 0; gpu_count < MOST_GPUS && *rest != '\0'; gpu_count++) {
        struct gpu *gpu = &gpus[gpu_count];
        long *numbers[] = {&gpu->socket, &gpu->bdf, &gpu->counter_w, &gpu->current_w, &gpu->average_w};
        for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
            *numbers[i] = strtol(rest, &rest, 0);
        }
        const int length = (int)strcspn(++rest, " ");
        snprintf(gpu->name, sizeof gpu->name, "AMD Instinct %.*s", length, rest);
        rest += length;
    }
    return SUCCESS;
}

int amdsmi_shut_down(void) {
    gpu_count = 0;
    return SUCCESS;
}

/* A socket's handle is that of its first GPU. */
static int list(const struct gpu *socket, uint32_t *count, struct gpu **handles) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < gpu_count; i++) {
        if (socket != NULL ? gpus[i].socket == socket->socket
                           : i == 0 || gpus[i].socket != gpus[i - 1].socket) {
            if (handles != NULL && found < *count) {
                handles[found] = &gpus[i];
            }
            found++;
        }
    }
    *count = handles != NULL && found > *count ? *count : found;
    return SUCCESS;
}

int amdsmi_get_socket_handles(uint32_t *count, struct gpu **sockets) {
    return list(NULL, count, sockets);
}

int amdsmi_get_processor_handles(const struct gpu *socket, uint32_t *count, struct gpu **handles) {
    return socket != NULL ? list(socket, count, handles) : INVALID;
}

int amdsmi_get_energy_count(const struct gpu *gpu, uint64_t *count, float *unit_uj, uint64_t *stamp_ns) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    take_time_alone();
    if (gpu->counter_w < 0) {
        return NOT_SUPPORTED;
    }
    const uint64_t now_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
    *count = now_ms * (uint64_t)gpu->counter_w * 65536 / 1000;
    *unit_uj = 15.3F;
    *stamp_ns = now_ms * 1000000;
    return SUCCESS;
}

int amdsmi_get_power_info(const struct gpu *gpu, uint32_t *info) {
    take_time_alone();
    const uint32_t current = gpu->current_w < 0 ? 0xffff : (uint32_t)gpu->current_w;
    const uint32_t average = gpu->average_w < 0 ? 0xffff : (uint32_t)gpu->average_w;
    const uint32_t layouts[3][48] = {
        {average, VOLTAGE_MV, VOLTAGE_MV},
        {current, average, VOLTAGE_MV, VOLTAGE_MV},
        {gpu->current_w < 0 ? average : current, 0, current, average, VOLTAGE_MV}};
    memcpy(info, layouts[(release > 23) + (release > 25)], sizeof layouts[0]);
    return SUCCESS;
}

#ifndef BASIC
int amdsmi_get_lib_version(uint32_t *version) {
    *version = release;
    return SUCCESS;
}

int amdsmi_get_gpu_device_bdf(const struct gpu *gpu, uint64_t *bdf) {
    *bdf = (uint64_t)gpu->bdf;
    return SUCCESS;
}

int amdsmi_get_gpu_asic_info(const struct gpu *gpu, char *info) {
    memset(info, 0, 896);
    memcpy(info, gpu->name, sizeof gpu->name);
    return SUCCESS;
}
#endif
