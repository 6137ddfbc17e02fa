#include "cli/doctor_probe.h"

#include "base/text.h"
#include "cli/console.h"
#include "cli/library.h"
#include "platform/clock.h"
#include "platform/thread.h"
#include "probe/probe.h"
#include "session/discovery.h"
#include "session/options.h"

static const int64_t PATIENCE_NS = 90 * JM_S;

/* On a thread of its own, since a driver call may never return. */
struct errand {
    struct jm_monitor monitor;
    struct jm_meter *card;
    char failure[512];
    bool is_done;
};

static void *probe_in_thread(void *argument) {
    struct errand *errand = argument;
    struct probe_load *load = NULL;
    if (probe_cuda_load(errand->card->info.id, &load) != JM_OK || probe_card(errand->card, load) != JM_OK) {
        jm_copy_text(errand->failure, sizeof errand->failure, jm_last_error());
    }
    if (load != NULL) {
        load->close(load);
    }
    jm_lock(&errand->monitor);
    errand->is_done = true;
    jm_wake_all(&errand->monitor);
    jm_unlock(&errand->monitor);
    return NULL;
}

/* A card whose driver hangs is left to its thread, and *card becomes NULL. */
static bool probe_one(struct jm_meter **card) {
    const char *name = (*card)->info.name;
    struct errand *errand = calloc(1, sizeof *errand);
    if (errand == NULL) {
        return cli_refuse("out of memory");
    }
    jm_monitor_init(&errand->monitor);
    errand->card = *card;
    cli_say("probing %s with a test load, for about 25 s", name);
    if (!jm_thread_start(probe_in_thread, errand)) {
        jm_copy_text(errand->failure, sizeof errand->failure, "no thread can be started: raise ulimit -u");
        errand->is_done = true;
    }
    const int64_t limit_ns = jm_now_ns() + PATIENCE_NS;
    jm_lock(&errand->monitor);
    while (!errand->is_done && jm_wait_until(&errand->monitor, limit_ns)) {
    }
    const bool is_done = errand->is_done;
    jm_unlock(&errand->monitor);
    if (!is_done) {
        *card = NULL;
        return cli_refuse("cannot probe %s: the driver hangs; check that nvidia-smi runs", name);
    }
    const bool probed =
        errand->failure[0] == '\0' || cli_refuse("cannot probe %s: %s", name, errand->failure);
    jm_monitor_destroy(&errand->monitor);
    free(errand);
    return probed;
}

bool cli_probe_cards(const jm_options *options) {
    struct jm_meter_request request = options->request;
    request.want_cpu = false;
    struct jm_found found;
    const bool searched = cli_check(jm_discover(&request, &found));
    bool all_probed = searched;
    size_t cards = 0;
    for (size_t i = 0; searched && i < found.meters.count; i++) {
        if (strcmp(found.meters.at[i]->info.backend, "nvml") == 0) {
            cards++;
            all_probed &= probe_one(&found.meters.at[i]);
        }
    }
    jm_found_free(&found);
    if (searched && cards == 0) {
        return cli_refuse("--probe needs an NVIDIA GPU, and none can be read: the report says why");
    }
    return all_probed;
}
