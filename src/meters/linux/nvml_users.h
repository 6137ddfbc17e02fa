/* Asks NVIDIA's driver who uses a card. Any of it may hang. */
#ifndef JM_METERS_LINUX_NVML_USERS_H
#define JM_METERS_LINUX_NVML_USERS_H

#include "meters/linux/gpu_users.h"
#include "meters/nvidia.h"

/* From accounting mode: the SM time that a process had used at some age, and its rate before that. */
struct jm_nvml_checkpoint {
    int32_t pid;
    unsigned long long started_unix_us;
    double age_s, sm_s, sm_pct;
};

typedef JM_ARRAY(struct jm_nvml_checkpoint) jm_nvml_checkpoints;

/* Zeroed but for the first two members at the start. */
struct jm_nvml_users {
    struct jm_nvml *nvml;
    jm_nvml_device device;
    JM_ARRAY(struct jm_nvml_process_sample) buffer; /* no kind of entry is larger */
    jm_gpu_user_list sampled;                       /* the latest samples */
    unsigned long long sampled_unix_us;
    int64_t sampled_ns;
    jm_nvml_checkpoints checkpoints;
};

void jm_nvml_users_read(struct jm_nvml_users *reader, struct jm_gpu_users *users);
void jm_nvml_users_free(struct jm_nvml_users *reader);

#endif
