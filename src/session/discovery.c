#include "session/discovery.h"

#include "base/text.h"
#include "base/units.h"
#include "meters/found.h"
#include "platform/clock.h"
#include "platform/thread.h"
#include "session/card_probe.h"

/* A search that may hang, and so has a thread of its own. */
struct quest {
    jm_status (*find)(const struct jm_meter_request *request, struct jm_found *found);
    int64_t patience_ns;
    struct jm_notice if_hung;
};

static jm_status find_boards(const struct jm_meter_request *request, struct jm_found *found) {
    (void)request;
    return jm_find_boards(found);
}

/* A driver without persistence mode takes seconds to start on a large node. */
static const struct quest GPUS = {jm_find_gpus,
                                  10 * JM_S,
                                  {JM_NOTICE_UNMEASURED, "driver_hung", "GPUs",
                                   "the driver did not answer within 10 s",
                                   "check that nvidia-smi runs, and turn on persistence mode"}};
static const struct quest BOARDS = {find_boards,
                                    5 * JM_S,
                                    {JM_NOTICE_WARNING, "board_hung", "Whole-machine meters",
                                     "the firmware did not answer within 5 s, so they were left out",
                                     "check that `sensors` runs"}};

struct search {
    struct jm_monitor monitor;
    const struct quest *quest;
    struct jm_meter_request request;
    struct jm_found found;
    jm_status status;
    char error[512];
    bool is_done, is_abandoned;
};

static void free_search(struct search *search) {
    jm_found_free(&search->found);
    jm_monitor_destroy(&search->monitor);
    free(search);
}

static void *run_search(void *argument) {
    struct search *search = argument;
    search->status = search->quest->find(&search->request, &search->found);
    jm_copy_text(search->error, sizeof search->error, jm_last_error());
    for (size_t i = 0; i < search->found.meters.count; i++) {
        if (search->quest == &GPUS) {
            jm_card_apply_probe(&search->found.meters.at[i]->info);
        }
    }
    jm_lock(&search->monitor);
    search->is_done = true;
    const bool is_abandoned = search->is_abandoned;
    jm_wake_all(&search->monitor);
    jm_unlock(&search->monitor);
    if (is_abandoned) {
        free_search(search);
    }
    return NULL;
}

static jm_status discover(const struct quest *quest, const struct jm_meter_request *request,
                          struct jm_found *found) {
    struct search *search = calloc(1, sizeof *search);
    if (search == NULL) {
        return jm_fail_memory();
    }
    jm_monitor_init(&search->monitor);
    search->quest = quest;
    search->request = *request;
    if (!jm_thread_start(run_search, search)) {
        free_search(search);
        return jm_fail(JM_NO_MEMORY, "cannot start a thread: raise the limit on processes (ulimit -u)");
    }
    const int64_t limit_ns = jm_now_ns() + quest->patience_ns;
    jm_lock(&search->monitor);
    while (!search->is_done && jm_wait_until(&search->monitor, limit_ns)) {
    }
    const bool is_done = search->is_done;
    search->is_abandoned = !is_done;
    jm_unlock(&search->monitor);
    if (!is_done) {
        return jm_array_push(&found->notices, quest->if_hung) ? JM_OK : jm_fail_memory();
    }
    const jm_status status = search->status == JM_OK ? jm_found_move(&search->found, found)
                                                     : jm_fail(search->status, "%s", search->error);
    free_search(search);
    return status;
}

jm_status jm_discover(const struct jm_meter_request *request, struct jm_found *found) {
    *found = (struct jm_found){0};
    jm_status status = request->want_gpu ? discover(&GPUS, request, found) : JM_OK;
    status = status == JM_OK && request->want_cpu ? jm_find_cpus(found) : status;
    status = status == JM_OK ? jm_find_chips(request, found) : status;
    return status == JM_OK ? discover(&BOARDS, request, found) : status;
}
