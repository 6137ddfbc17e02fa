/* The one list of back ends. */
#include "meters/backends.h"

#include "meters/found.h"

/* Every one is searched. */
static jm_status (*const GPU_BACKENDS[])(const struct jm_meter_request *, struct jm_found *) = {
#ifndef __APPLE__
    jm_find_nvidia,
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

jm_status jm_find_gpus(const struct jm_meter_request *request, struct jm_found *found) {
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && request->want_gpu && GPU_BACKENDS[i] != NULL; i++) {
        status = GPU_BACKENDS[i](request, found);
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
