/* The processes on a GPU, and a thread that asks NVIDIA's driver for them. */
#ifndef JM_METERS_LINUX_GPU_USERS_H
#define JM_METERS_LINUX_GPU_USERS_H

#include "meters/meter.h"

struct jm_gpu_user {
    int32_t pid;
    bool only_draws;     /* it has a graphics context and no other, as a desktop does */
    double memory_bytes; /* 0 if not reported */
    double work;         /* lately; only its ratio to the others' counts, but on NVIDIA it is SM percent */
};

typedef JM_ARRAY(struct jm_gpu_user) jm_gpu_user_list;

struct jm_gpu_users {
    jm_gpu_user_list list;
    bool is_listed; /* else the driver does not tell, and the list may be incomplete */
    bool has_work;  /* the driver reports work, even if it is none */
    bool has_failed;
};

/* The entry of that process, which is added if need be. NULL when memory is short. */
struct jm_gpu_user *jm_gpu_user_entry(jm_gpu_user_list *list, int32_t pid);
struct jm_gpu_user *jm_gpu_user_find(const jm_gpu_user_list *list, int32_t pid);

struct jm_user_watch;

/* NULL for a card that is not NVIDIA's, or when memory is short. No call waits on the driver for longer than
 * it is told to, and one thread at a time makes them. */
struct jm_user_watch *jm_user_watch_start(const struct jm_meter_info *card);

void jm_user_watch_ask(struct jm_user_watch *watch);

/* Waits for the answer, unless the driver is still busy with an earlier question. With no answer since the
 * last call, it is false and users stays as it was. Release the list with jm_array_free(). */
bool jm_user_watch_take(struct jm_user_watch *watch, int64_t until_ns, struct jm_gpu_users *users);

/* A thread that hangs is left behind. NULL is allowed. */
void jm_user_watch_stop(struct jm_user_watch *watch);

#endif
