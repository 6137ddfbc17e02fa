/* The processes on a card: lists, utilisation and accounting. */
#include <string.h>

#include "base/units.h"
#include "call.h"

static const int64_t usual_period_ns = 200 * JM_MS;

static struct process *find_process(const struct card *card, int pid) {
    for (int i = 0; i < card->shared->process_count; i++) {
        if (card->shared->processes[i].is.pid == pid) {
            return &card->shared->processes[i];
        }
    }
    return NULL;
}

static double sm_seconds(const struct process *process, int64_t now_ns) {
    return process->sm_s + process->is.sm_pct / 100.0 * jm_seconds(now_ns - process->changed_ns);
}

static bool put_process(struct card *card, const struct sim_process *given) {
    struct shared_card *shared = card->shared;
    const int64_t now_ns = card->state->now_ns;
    struct process *process = find_process(card, given->pid);
    if (given->list == SIM_EXITED) {
        if (process) {
            *process = shared->processes[--shared->process_count];
        }
    } else if (process) {
        *process = (struct process){*given, process->started_ns, now_ns, sm_seconds(process, now_ns)};
    } else if (shared->process_count < MAX_PROCESSES) {
        shared->processes[shared->process_count++] = (struct process){*given, now_ns, now_ns, 0};
    } else {
        return fail_with("the card holds %d processes already", MAX_PROCESSES);
    }
    return true;
}

bool sim_process(struct sim *sim, int gpu, const struct sim_process *process) {
    if (gpu < 0 || gpu >= sim->shared->gpus) {
        return fail_with("no GPU %d: the machine has gpus=%d", gpu, sim->shared->gpus);
    }
    card_lock(&sim->cards[gpu]);
    const bool is_put = put_process(&sim->cards[gpu], process);
    card_unlock(&sim->cards[gpu]);
    return is_put;
}

static size_t entry_bytes(const struct config *config, int version) {
    static const char early_535[] = "535.43";
    if (version == 3 && strncmp(config->driver_version, early_535, strlen(early_535)) == 0) {
        return 32;
    }
    return version == 1 ? 16 : 24;
}

static void write_entry(const struct config *config, const struct sim_process *process, char *to,
                        size_t bytes) {
    const unsigned instance = process->slice > 0 ? (unsigned)process->slice : UINT32_MAX;
    const struct {
        unsigned pid, junk;
        uint64_t memory;
        unsigned gpu_instance, compute_instance;
        uint64_t protected_memory;
    } entry = {(unsigned)process->pid,
               0xdeadbeef,
               config->no_process_memory ? UINT64_MAX : (uint64_t)process->memory_mib << 20,
               instance,
               instance,
               0};
    memcpy(to, &entry, bytes);
}

static int list_processes(struct gpu *gpu, int list, int version, unsigned *count, char *entries) {
    struct call call;
    if (call_begin(&call, gpu, KIND(CALL_PROCESSES), count && (entries || *count == 0)) &&
        call_allowed(&call, call.slice == 0 ? call.card->config->parent_list_status : NVML_SUCCESS)) {
        const size_t bytes = entry_bytes(call.card->config, version);
        unsigned found = 0;
        for (int i = 0; i < call.card->shared->process_count; i++) {
            const struct sim_process *process = &call.card->shared->processes[i].is;
            if (process->list == list && (call.slice == 0 || call.slice == process->slice) &&
                found++ < *count) {
                write_entry(call.card->config, process, entries + (found - 1) * bytes, bytes);
            }
        }
        call.status = found > *count ? NVML_INSUFFICIENT_SIZE : NVML_SUCCESS;
        *count = found;
    }
    return call_end(&call);
}

#define LISTER(kind, suffix, list, version)                                                                  \
    int nvmlDeviceGet##kind##RunningProcesses##suffix(struct gpu *gpu, unsigned *count, void *entries) {     \
        return list_processes(gpu, list, version, count, entries);                                           \
    }
#define LISTERS(kind, list) LISTER(kind, , list, 1) LISTER(kind, _v2, list, 2) LISTER(kind, _v3, list, 3)

LISTERS(Compute, SIM_COMPUTE)
LISTERS(Graphics, SIM_GRAPHICS)
LISTERS(MPSCompute, SIM_MPS)

static bool begin_whole_card_call(struct call *call, struct gpu *gpu, int kind, bool arguments_valid) {
    return call_begin(call, gpu, KIND(kind), arguments_valid) &&
           call_allowed(call, call->card->config->mig_slices > 0 ? NVML_NOT_SUPPORTED : NVML_SUCCESS);
}

static unsigned long long unix_us(const struct call *call, int64_t instant_ns) {
    return (unsigned long long)((instant_ns + sim_unix_offset_ns(call->sim)) / JM_US);
}

/* The driver takes a sample once a period. It leaves out idle processes, and the clients of an MPS server. */
int nvmlDeviceGetProcessUtilization(struct gpu *gpu, struct gpu_process_sample *samples, unsigned *count,
                                    unsigned long long since_us) {
    struct call call;
    if (begin_whole_card_call(&call, gpu, CALL_PROCESS_SAMPLES, count)) {
        const int64_t given_ns = call.card->config->process_period_ns;
        const int64_t period_ns = given_ns > 0 ? given_ns : usual_period_ns;
        const int64_t taken_ns = call.card->state->now_ns / period_ns * period_ns;
        const unsigned long long stamp_us = unix_us(&call, taken_ns);
        const unsigned room = samples ? *count : 0;
        *count = 0;
        for (int i = 0; stamp_us > since_us && i < call.card->shared->process_count; i++) {
            const struct process *process = &call.card->shared->processes[i];
            if (process->is.sm_pct > 0 && process->is.list != SIM_MPS && process->started_ns <= taken_ns &&
                (*count)++ < room) {
                samples[*count - 1] = (struct gpu_process_sample){.pid = (unsigned)process->is.pid,
                                                                  .unix_us = stamp_us,
                                                                  .sm_pct = (unsigned)process->is.sm_pct};
            }
        }
        call.status = *count == 0 ? NVML_NOT_FOUND : *count > room ? NVML_INSUFFICIENT_SIZE : NVML_SUCCESS;
    }
    return call_end(&call);
}

int nvmlDeviceGetAccountingMode(struct gpu *gpu, unsigned *is_on) {
    struct call call;
    if (begin_whole_card_call(&call, gpu, CALL_ACCOUNTING, is_on)) {
        *is_on = (unsigned)call.card->config->accounting;
    }
    return call_end(&call);
}

int nvmlDeviceGetAccountingStats(struct gpu *gpu, unsigned pid, struct gpu_account *account) {
    struct call call;
    if (begin_whole_card_call(&call, gpu, CALL_ACCOUNTING, account) &&
        call_allowed(&call, call.card->config->accounting ? NVML_SUCCESS : NVML_NOT_SUPPORTED)) {
        const struct process *process = find_process(call.card, (int)pid);
        const int64_t now_ns = call.card->state->now_ns;
        call.status = process ? NVML_SUCCESS : NVML_NOT_FOUND;
        if (process) {
            const double life_s = jm_seconds(jm_max_ns(now_ns - process->started_ns, 1));
            *account =
                (struct gpu_account){.gpu_pct = (unsigned)lround(100 * sm_seconds(process, now_ns) / life_s),
                                     .most_memory = (uint64_t)process->is.memory_mib << 20,
                                     .started_unix_us = unix_us(&call, process->started_ns),
                                     .is_running = 1};
        }
    }
    return call_end(&call);
}

int nvmlDeviceGetConfComputeMemSizeInfo(struct gpu *gpu, void *sizes) {
    return gpu && sizes ? NVML_NOT_SUPPORTED : NVML_INVALID_ARGUMENT;
}

int nvmlDeviceGetRunningProcessDetailList(struct gpu *gpu, void *list) {
    return gpu && list ? NVML_NOT_SUPPORTED : NVML_INVALID_ARGUMENT;
}
