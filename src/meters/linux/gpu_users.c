#include "meters/linux/gpu_users.h"

#include "base/units.h"
#include "meters/linux/nvml_users.h"
#include "platform/clock.h"
#include "platform/thread.h"

static const int64_t STOPPING_NS = 100 * JM_MS;

struct jm_user_watch {
    struct jm_meter_info card;
    struct jm_monitor monitor;
    struct jm_gpu_users answer;
    bool is_asked, is_overdue, has_answer, is_stopping;
    int holders; /* the thread and the owner */
};

struct jm_gpu_user *jm_gpu_user_find(const jm_gpu_user_list *list, int32_t pid) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i].pid == pid) {
            return &list->at[i];
        }
    }
    return NULL;
}

struct jm_gpu_user *jm_gpu_user_entry(jm_gpu_user_list *list, int32_t pid) {
    struct jm_gpu_user *user = jm_gpu_user_find(list, pid);
    return user == NULL && jm_array_push(list, (struct jm_gpu_user){.pid = pid}) ? jm_array_last(list) : user;
}

static void swap_users(struct jm_gpu_users *a, struct jm_gpu_users *b) {
    const struct jm_gpu_users held = *a;
    *a = *b;
    *b = held;
}

static void release_and_unlock(struct jm_user_watch *watch) {
    const bool is_last = --watch->holders == 0;
    jm_wake_all(&watch->monitor);
    jm_unlock(&watch->monitor);
    if (is_last) {
        jm_array_free(&watch->answer.list);
        jm_monitor_destroy(&watch->monitor);
        free(watch);
    }
}

static bool reach_card(struct jm_nvml_users *reader, const struct jm_meter_info *card) {
    if (reader->nvml == NULL) {
        struct jm_found notices = {0};
        (void)jm_nvml_open(JM_NOTICE_ABSENT, &notices, &reader->nvml);
        jm_found_free(&notices);
    }
    if (reader->nvml != NULL && reader->device == NULL &&
        JM_NVML_CALL(reader->nvml, by_uuid, card->id, &reader->device) != JM_NVML_SUCCESS &&
        JM_NVML_CALL(reader->nvml, by_index, (unsigned)card->index, &reader->device) != JM_NVML_SUCCESS) {
        reader->device = NULL;
    }
    return reader->nvml != NULL && reader->device != NULL;
}

static void *answer_questions(void *argument) {
    struct jm_user_watch *watch = argument;
    struct jm_nvml_users reader = {0};
    struct jm_gpu_users users = {0};
    jm_lock(&watch->monitor);
    while (!watch->is_stopping) {
        if (!watch->is_asked) {
            jm_wait_until(&watch->monitor, jm_now_ns() + 3600 * JM_S);
            continue;
        }
        jm_unlock(&watch->monitor);
        users.has_failed = true;
        if (reach_card(&reader, &watch->card)) {
            jm_nvml_users_read(&reader, &users);
        }
        jm_lock(&watch->monitor);
        swap_users(&users, &watch->answer);
        watch->is_asked = false;
        watch->has_answer = true;
        jm_wake_all(&watch->monitor);
    }
    jm_unlock(&watch->monitor);
    jm_array_free(&users.list);
    jm_nvml_users_free(&reader);
    if (reader.nvml != NULL) {
        jm_nvml_release(reader.nvml);
    }
    jm_lock(&watch->monitor);
    release_and_unlock(watch);
    return NULL;
}

struct jm_user_watch *jm_user_watch_start(const struct jm_meter_info *card) {
    struct jm_user_watch *watch = strcmp(card->backend, "nvml") == 0 ? calloc(1, sizeof *watch) : NULL;
    if (watch == NULL) {
        return NULL;
    }
    watch->card = *card;
    watch->holders = 2;
    jm_monitor_init(&watch->monitor);
    if (!jm_thread_start(answer_questions, watch)) {
        jm_monitor_destroy(&watch->monitor);
        free(watch);
        return NULL;
    }
    return watch;
}

void jm_user_watch_ask(struct jm_user_watch *watch) {
    jm_lock(&watch->monitor);
    watch->is_overdue = watch->is_asked;
    watch->is_asked = true;
    jm_unlock(&watch->monitor);
    jm_wake_all(&watch->monitor);
}

bool jm_user_watch_take(struct jm_user_watch *watch, int64_t until_ns, struct jm_gpu_users *users) {
    jm_lock(&watch->monitor);
    while (watch->is_asked && !watch->is_overdue && jm_wait_until(&watch->monitor, until_ns)) {
    }
    const bool has_answer = watch->has_answer;
    if (has_answer) {
        swap_users(users, &watch->answer);
    }
    watch->has_answer = false;
    jm_unlock(&watch->monitor);
    return has_answer;
}

void jm_user_watch_stop(struct jm_user_watch *watch) {
    if (watch == NULL) {
        return;
    }
    const int64_t until_ns = jm_now_ns() + STOPPING_NS;
    jm_lock(&watch->monitor);
    watch->is_stopping = true;
    jm_wake_all(&watch->monitor);
    while (watch->holders > 1 && !watch->is_overdue && jm_wait_until(&watch->monitor, until_ns)) {
    }
    release_and_unlock(watch);
}
