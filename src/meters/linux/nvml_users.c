#include "meters/linux/nvml_users.h"

#include <limits.h>
#include <math.h>
#include <stddef.h>

#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "platform/files.h"
#include "platform/paths.h"

/* The driver samples every 1/6 to 1 s, which may be less often than we ask. */
static const int64_t SAMPLE_SHELF_LIFE_NS = 1200 * JM_MS;
enum { FIRST_ROOM = 128, MOST_ROOM = 1 << 16, MOST_SLICES = 8, TRIES = 4 };

static bool is_refusal(jm_nvml_code code) {
    return jm_nvml_is_unsupported(code) || code == JM_NVML_ERROR_NO_PERMISSION;
}

static bool is_pid(unsigned number) {
    return number > 0 && number <= INT32_MAX;
}

/* Fills the buffer with a list, or with samples where lister is NULL. */
static jm_nvml_code fetch(struct jm_nvml_users *reader, jm_nvml_device device,
                          const struct jm_nvml_lister *lister, unsigned *count) {
    jm_nvml_code code = JM_NVML_ERROR_INSUFFICIENT_SIZE;
    size_t room = FIRST_ROOM;
    for (int i = 0; i < TRIES && code == JM_NVML_ERROR_INSUFFICIENT_SIZE && room <= MOST_ROOM &&
                    jm_array_reserve(&reader->buffer, room);
         i++) {
        room = reader->buffer.capacity;
        *count = (unsigned)room;
        code = lister != NULL ? lister->list(device, count, (struct jm_nvml_process *)reader->buffer.at)
                              : JM_NVML_CALL(reader->nvml, process_samples, device, reader->buffer.at, count,
                                             reader->sampled_unix_us);
        code = code == JM_NVML_SUCCESS && *count > room ? JM_NVML_ERROR_INSUFFICIENT_SIZE : code;
        room = 2 * (*count > room ? *count : room);
    }
    *count = code == JM_NVML_SUCCESS ? *count : 0;
    return code;
}

static jm_nvml_code add_list(struct jm_nvml_users *reader, jm_nvml_device device, enum jm_nvml_list kind,
                             jm_gpu_user_list *list) {
    const struct jm_nvml_lister *lister = &reader->nvml->api.listers[kind];
    unsigned count = 0;
    const jm_nvml_code code =
        lister->list != NULL ? fetch(reader, device, lister, &count) : JM_NVML_ERROR_FUNCTION_NOT_FOUND;
    for (size_t i = 0; i < count; i++) {
        struct jm_nvml_process entry = {0};
        memcpy(&entry, (const char *)reader->buffer.at + i * lister->entry_bytes,
               offsetof(struct jm_nvml_process, gpu_instance));
        const size_t before = list->count;
        struct jm_gpu_user *user = is_pid(entry.pid) ? jm_gpu_user_entry(list, (int32_t)entry.pid) : NULL;
        if (user != NULL) {
            user->only_draws = kind == JM_NVML_GRAPHICS && (list->count > before || user->only_draws);
            /* A process on two lists has the same memory on both. */
            user->memory_bytes =
                fmax(user->memory_bytes, entry.memory_bytes == ULLONG_MAX ? 0 : (double)entry.memory_bytes);
        }
    }
    return code;
}

/* Under MIG the whole card's list needs privilege, and a slice's does not. */
static jm_nvml_code add_slices(struct jm_nvml_users *reader, jm_nvml_code code, jm_gpu_user_list *list) {
    for (unsigned i = 0; i < MOST_SLICES; i++) {
        jm_nvml_device slice = NULL;
        if (JM_NVML_CALL(reader->nvml, slice, reader->device, i, &slice) == JM_NVML_SUCCESS &&
            add_list(reader, slice, JM_NVML_COMPUTE, list) == JM_NVML_SUCCESS) {
            code = JM_NVML_SUCCESS;
        }
    }
    return code;
}

static void take_samples(struct jm_nvml_users *reader, unsigned count, int64_t now_ns) {
    bool is_first = true;
    for (size_t i = 0; i < count; i++) {
        const struct jm_nvml_process_sample *sample = &reader->buffer.at[i];
        if (!is_pid(sample->pid) || sample->sm_pct > 100) {
            continue;
        }
        if (is_first) {
            reader->sampled.count = 0;
            reader->sampled_ns = now_ns;
            is_first = false;
        }
        struct jm_gpu_user *user = jm_gpu_user_entry(&reader->sampled, (int32_t)sample->pid);
        if (user != NULL) {
            user->work += sample->sm_pct;
        }
        if (sample->unix_us > reader->sampled_unix_us) {
            reader->sampled_unix_us = sample->unix_us;
        }
    }
}

/* False where there are no recent samples. */
static bool add_sampled_work(struct jm_nvml_users *reader, struct jm_gpu_users *users) {
    unsigned count = 0;
    const jm_nvml_code code = fetch(reader, reader->device, NULL, &count);
    const int64_t now_ns = jm_now_ns();
    take_samples(reader, count, now_ns);
    users->has_work = code == JM_NVML_SUCCESS || code == JM_NVML_ERROR_NOT_FOUND;
    if (now_ns - reader->sampled_ns > SAMPLE_SHELF_LIFE_NS) {
        /* The stamps are on the wall clock, which may have been set back. */
        const unsigned long long now_us = (unsigned long long)((now_ns + jm_unix_offset_ns()) / JM_US);
        reader->sampled_unix_us = reader->sampled_unix_us < now_us ? reader->sampled_unix_us : now_us;
        reader->sampled.count = 0;
    }
    for (size_t i = 0; i < reader->sampled.count; i++) {
        const struct jm_gpu_user *sampled = &reader->sampled.at[i];
        /* Where there is a list it decides, since in a container the samples may number processes otherwise.
         */
        struct jm_gpu_user *user = users->is_listed ? jm_gpu_user_find(&users->list, sampled->pid)
                                                    : jm_gpu_user_entry(&users->list, sampled->pid);
        if (user != NULL) {
            user->work = sampled->work;
        }
    }
    return reader->sampled.count > 0;
}

/* The average over a life comes in whole percent, so a rate needs a tenth of that life to mean anything. */
static struct jm_nvml_checkpoint advance(const jm_nvml_checkpoints *earlier, int32_t pid,
                                         const struct jm_nvml_account *account) {
    const double age_s =
        jm_seconds(jm_now_ns() + jm_unix_offset_ns()) - (double)account->started_unix_us / 1e6;
    struct jm_nvml_checkpoint now = {pid, account->started_unix_us, age_s, age_s * account->gpu_pct / 100,
                                     account->gpu_pct};
    for (size_t i = 0; i < earlier->count; i++) {
        const struct jm_nvml_checkpoint *then = &earlier->at[i];
        if (then->pid == pid && then->started_unix_us == now.started_unix_us && then->age_s > 0) {
            if (age_s - then->age_s < age_s / 10) {
                return *then;
            }
            now.sm_pct = fmin(fmax(100 * (now.sm_s - then->sm_s) / (age_s - then->age_s), 0), 100);
        }
    }
    return now;
}

static void add_accounted_work(struct jm_nvml_users *reader, struct jm_gpu_users *users) {
    jm_nvml_checkpoints checkpoints = {0};
    for (size_t i = 0; i < users->list.count; i++) {
        struct jm_gpu_user *user = &users->list.at[i];
        struct jm_nvml_account account = {0};
        const jm_nvml_code code =
            JM_NVML_CALL(reader->nvml, account, reader->device, (unsigned)user->pid, &account);
        if (is_refusal(code)) {
            break;
        }
        if (code == JM_NVML_SUCCESS && account.gpu_pct <= 100 &&
            jm_array_push(&checkpoints, advance(&reader->checkpoints, user->pid, &account))) {
            user->work = jm_array_last(&checkpoints)->sm_pct;
            users->has_work = true;
        }
    }
    jm_array_free(&reader->checkpoints);
    reader->checkpoints = checkpoints;
}

static bool is_mps_server(int32_t pid) {
    char name[32], path[PATH_MAX];
    jm_format_text(name, sizeof name, "%d/comm", pid);
    return jm_procfs_path(name, path, sizeof path) && jm_read_line(path, name, sizeof name) &&
           jm_starts_with(name, "nvidia-cuda-mps");
}

/* The server is credited with all its clients' work, so that their own then says nothing. */
static void drop_mps_server(struct jm_gpu_users *users, size_t candidates) {
    double served = 0;
    while (candidates-- > 0) {
        if (is_mps_server(users->list.at[candidates].pid)) {
            served += users->list.at[candidates].work;
            users->list.at[candidates] = users->list.at[--users->list.count];
        }
    }
    for (size_t i = 0; served > 0 && i < users->list.count; i++) {
        users->list.at[i].work = 0;
        users->has_work = false;
    }
}

void jm_nvml_users_read(struct jm_nvml_users *reader, struct jm_gpu_users *users) {
    users->list.count = 0;
    users->has_work = false;
    jm_nvml_code code = add_list(reader, reader->device, JM_NVML_COMPUTE, &users->list);
    code = is_refusal(code) ? add_slices(reader, code, &users->list) : code;
    users->is_listed = code == JM_NVML_SUCCESS;
    users->has_failed = !users->is_listed && !is_refusal(code);
    if (users->has_failed) {
        return;
    }
    const size_t computing = users->list.count;
    add_list(reader, reader->device, JM_NVML_MPS, &users->list);
    const bool has_mps_clients = users->list.count > computing;
    add_list(reader, reader->device, JM_NVML_GRAPHICS, &users->list);
    if ((users->list.count > 0 || !users->is_listed) && !add_sampled_work(reader, users)) {
        add_accounted_work(reader, users);
    }
    drop_mps_server(users, has_mps_clients ? computing : 0);
}

void jm_nvml_users_free(struct jm_nvml_users *reader) {
    jm_array_free(&reader->buffer);
    jm_array_free(&reader->sampled);
    jm_array_free(&reader->checkpoints);
}
