/* The counted GPUs, and who uses each. */
#ifndef JM_JOBS_CARDS_H
#define JM_JOBS_CARDS_H

#include "meters/linux/gpu_users.h"

struct jm_job_card {
    struct jm_meter_info info;
    size_t meter;
    struct jm_user_watch *watch; /* NULL unless it is NVIDIA's */
    struct jm_gpu_users users, answer;
    jm_gpu_user_list earlier; /* at the interval's start */
    int64_t used_ns;          /* when it last had a user that is in /proc */
    int64_t hidden_since_ns;  /* since when it has had users, and none of them in /proc; or 0 */
};

typedef JM_ARRAY(struct jm_job_card) jm_job_cards;

#endif
