/* The one list of back ends. */
#include "meters/backends.h"

#include "base/text.h"
#include "meters/found.h"
#include "meters/gpu_list.h"

/* Every one is searched, and their cards are numbered in this order. */
static jm_status (*const GPU_BACKENDS[])(const struct jm_meter_request *, struct jm_found *) = {
#ifndef __APPLE__
    jm_find_nvidia,
#endif
#ifdef __linux__
    jm_find_amd,
    jm_find_intel,
#endif
    NULL,
};

/* Ways to the same counters, best first. The first that counts a meter is taken; if none does, the first
 * says why. */
static jm_status (*const CPU_BACKENDS[])(struct jm_found *) = {
#ifdef __linux__
    jm_find_rapl,
    jm_find_agent,
#elif defined _WIN32
    jm_find_emi,
#endif
    NULL,
};

/* Every one is searched. Where two could stand in for a missing meter, the earlier does. */
static jm_status (*const BOARD_BACKENDS[])(struct jm_found *) = {
#ifdef __linux__
    jm_find_cray, jm_find_jetson, jm_find_acpi, jm_find_battery,
#endif
    NULL,
};

static jm_status refuse_entry(const struct jm_meter_request *request, const struct jm_gpu_census *census,
                              const char *entry) {
    uint64_t index = 0;
    if (!jm_parse_unsigned(entry, &index)) {
        return jm_refuse_value(
            entry, "does not name one GPU here: nvidia-smi -L and joulemark doctor list the UUIDs");
    }
    const char *variable = jm_visibility_variable();
    if (request->numbering == JM_GPUS_SMI) {
        return jm_fail(JM_INVALID, "there is no GPU %.20s: the drivers show %zu, numbered from 0", entry,
                       census->numbered);
    }
    return jm_fail(JM_INVALID, "there is no GPU %.20s: CUDA sees %zu%s%s, numbered from 0", entry,
                   census->visible, getenv(variable) != NULL ? " after " : "",
                   getenv(variable) != NULL ? variable : "");
}

/* Once every maker has had its turn at the list. Where no driver works, the notices say so. */
static jm_status check_claims(const struct jm_meter_request *request, struct jm_found *found) {
    bool is_blind = found->census.numbered == 0;
    for (size_t i = 0; !is_blind && i < found->notices.count; i++) {
        struct jm_notice *notice = &found->notices.at[i];
        is_blind = strcmp(notice->code, "gpu_driver_failed") == 0;
        if (strcmp(notice->code, "no_gpu_driver") == 0 || strcmp(notice->code, "no_gpu") == 0) {
            notice->weight = JM_NOTICE_ABSENT;
        }
    }
    struct jm_gpu_entry entry;
    const char *rest = request->gpus;
    for (size_t place = 0; !is_blind && jm_next_gpu_entry(&rest, &entry); place++) {
        if (!found->census.is_claimed[place]) {
            return refuse_entry(request, &found->census, entry.text);
        }
    }
    return JM_OK;
}

jm_status jm_find_gpus(const struct jm_meter_request *request, struct jm_found *found) {
    if (!request->want_gpu) {
        return JM_OK;
    }
    struct jm_gpu_entry entry;
    const char *list = request->gpus;
    if (jm_names_gpus(request) && !jm_next_gpu_entry(&list, &entry)) {
        return jm_found_notice(found, JM_NOTICE_ABSENT, "no_gpu_chosen", "GPUs",
                               "name a card, or leave gpus out", "the list given as gpus is empty");
    }
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && GPU_BACKENDS[i] != NULL; i++) {
        status = GPU_BACKENDS[i](request, found);
    }
    return status == JM_OK && jm_names_gpus(request) ? check_claims(request, found) : status;
}

jm_status jm_find_boards(struct jm_found *found) {
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && BOARD_BACKENDS[i] != NULL; i++) {
        status = BOARD_BACKENDS[i](found);
    }
    return status;
}

static bool counts_any(const struct jm_found *found) {
    for (size_t i = 0; i < found->meters.count; i++) {
        if (found->meters.at[i]->info.counted) {
            return true;
        }
    }
    return false;
}

/* A way that gave nothing may still have been asked for by name, and the user must hear of that. */
static bool keep_warnings(const struct jm_found *from, struct jm_found *to) {
    bool stored = true;
    for (size_t i = 0; i < from->notices.count; i++) {
        stored &= from->notices.at[i].weight != JM_NOTICE_WARNING ||
                  jm_array_push(&to->notices, from->notices.at[i]);
    }
    return stored;
}

jm_status jm_find_cpus(struct jm_found *found) {
    struct jm_found best = {0};
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && !counts_any(&best) && CPU_BACKENDS[i] != NULL; i++) {
        struct jm_found next = {0};
        status = CPU_BACKENDS[i](&next);
        if (i == 0 || counts_any(&next)) {
            jm_found_free(&best);
            best = next;
        } else {
            status = keep_warnings(&next, &best) ? status : jm_fail_memory();
            jm_found_free(&next);
        }
    }
    status = status == JM_OK ? jm_found_move(&best, found) : status;
    jm_found_free(&best);
    return status;
}

jm_status jm_find_chips(const struct jm_meter_request *request, struct jm_found *found) {
#ifdef _WIN32
    (void)request;
    (void)found;
    return JM_OK;
#else
    return found->meters.count == 0 ? jm_find_powermetrics(request, found) : JM_OK;
#endif
}
