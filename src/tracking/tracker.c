#include "tracking/tracker.h"

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "platform/thread.h"
#include "report/fields.h"
#include "tracking/client.h"
#include "tracking/outbox.h"
#include "tracking/run.h"
#include "tracking/sql.h"

#define LOCAL_SERVER "http://127.0.0.1:9878"
#define RESCUE_TIMEOUT_MS 5000L

struct jm_tracker {
    char project[JM_LONGEST_PROJECT + 1];
    char path[JM_STORE_PATH_SIZE];
    struct jm_login login;
};

/* Work for a thread of ours, where a full disk or a closed socket raises no signal in the user's program. */
struct errand {
    jm_status (*work)(struct errand *errand);
    const struct jm_tracker *tracker;
    const json_t *run;
    struct jm_receipt *receipt;
    struct jm_delivery *delivery;

    struct jm_monitor monitor;
    bool is_done;
    jm_status status;
    char error[1024];
};

static void *carry_out(void *argument) {
    struct errand *errand = argument;
    errand->status = errand->work(errand);
    jm_copy_text(errand->error, sizeof errand->error, jm_last_error());
    jm_lock(&errand->monitor);
    errand->is_done = true;
    jm_wake_all(&errand->monitor);
    jm_unlock(&errand->monitor);
    return NULL;
}

static jm_status run_errand(struct errand *errand) {
    jm_monitor_init(&errand->monitor);
    if (!jm_thread_start(carry_out, errand)) {
        carry_out(errand);
    }
    jm_lock(&errand->monitor);
    while (!errand->is_done) {
        jm_wait_until(&errand->monitor, jm_now_ns() + JM_S);
    }
    jm_unlock(&errand->monitor);
    jm_monitor_destroy(&errand->monitor);
    return errand->status == JM_OK ? JM_OK : jm_fail(errand->status, "%s", errand->error);
}

static const char *server_of(const struct jm_tracker *tracker) {
    return tracker->login.url[0] != '\0' ? tracker->login.url : NULL;
}

/* The program may change its folder before the run ends, so the path that is kept is SQLite's full one. */
static jm_status find_store(struct jm_tracker *tracker) {
    struct jm_store *store = NULL;
    const jm_status status = jm_store_open(NULL, JM_STORE_WRITE, &store);
    if (status == JM_OK) {
        jm_copy_text(tracker->path, sizeof tracker->path, sqlite3_db_filename(store->database, "main"));
    }
    jm_store_close(store);
    return status;
}

static jm_status prepare(struct errand *errand) {
    struct jm_tracker *tracker = (struct jm_tracker *)errand->tracker;
    const jm_status status = jm_login_find(&tracker->login);
    return status == JM_OK ? find_store(tracker) : status;
}

jm_status jm_tracker_open(const char *project, struct jm_tracker **tracker) {
    *tracker = calloc(1, sizeof **tracker);
    jm_status status = *tracker != NULL ? jm_project_check(project) : jm_fail_memory();
    if (status == JM_OK) {
        jm_copy_text((*tracker)->project, sizeof(*tracker)->project, project);
        status = run_errand(&(struct errand){.work = prepare, .tracker = *tracker});
    }
    if (status != JM_OK) {
        jm_tracker_close(*tracker);
        *tracker = NULL;
    }
    return status;
}

void jm_tracker_close(struct jm_tracker *tracker) {
    free(tracker);
}

static jm_status save(struct errand *errand) {
    const struct jm_tracker *tracker = errand->tracker;
    struct jm_store *store = NULL;
    jm_status status = jm_store_open(tracker->path, JM_STORE_WRITE, &store);
    status =
        status == JM_OK ? jm_store_add(store, JM_LOCAL_OWNER, errand->run, server_of(tracker), NULL) : status;
    jm_store_close(store);
    errand->receipt->is_stored = status == JM_OK;
    if (status == JM_IO && server_of(tracker) != NULL) {
        struct jm_client client = {.login = &tracker->login, .timeout_ms = RESCUE_TIMEOUT_MS};
        struct jm_answer answer;
        jm_client_upload(&client, errand->run, &answer);
        jm_client_close(&client);
        errand->receipt->is_sent = answer.outcome == JM_ACCEPTED;
        if (!errand->receipt->is_sent) {
            jm_set_error("%s. Nor did %s take it: %s", jm_last_error(), tracker->login.url, answer.reason);
        }
    }
    return status;
}

jm_status jm_tracker_save(const struct jm_tracker *tracker, const json_t *result,
                          struct jm_receipt *receipt) {
    *receipt = (struct jm_receipt){0};
    json_t *run = jm_run_new(result, tracker->project);
    if (run == NULL) {
        return jm_fail_memory();
    }
    jm_copy_text(receipt->id, sizeof receipt->id, report_text(run, "id"));
    const jm_status status =
        run_errand(&(struct errand){.work = save, .tracker = tracker, .run = run, .receipt = receipt});
    json_decref(run);
    return status;
}

static jm_status send_outbox(struct errand *errand) {
    const struct jm_tracker *tracker = errand->tracker;
    struct jm_receipt *receipt = errand->receipt;
    struct jm_store *store = NULL;
    const jm_status status = jm_store_open(tracker->path, JM_STORE_WRITE, &store);
    if (status == JM_OK) {
        jm_outbox_send(store, &tracker->login, JM_IN_PASSING, errand->delivery);
    }
    size_t waiting = 0;
    if (status == JM_OK && receipt != NULL && receipt->is_stored) {
        receipt->is_sent = jm_outbox_count(store, NULL, receipt->id, &waiting) == JM_OK && waiting == 0;
    }
    jm_store_close(store);
    return status;
}

void jm_tracker_send(const struct jm_tracker *tracker, struct jm_receipt *receipt,
                     struct jm_delivery *delivery) {
    struct errand errand = {
        .work = send_outbox, .tracker = tracker, .receipt = receipt, .delivery = delivery};
    *delivery = (struct jm_delivery){0};
    if (server_of(tracker) != NULL && run_errand(&errand) != JM_OK) {
        jm_format_text(delivery->problem, sizeof delivery->problem, "nothing was sent: %s", jm_last_error());
    }
}

void jm_tracker_link(const struct jm_tracker *tracker, const struct jm_receipt *receipt, bool whole_project,
                     char *link, size_t size) {
    static const char unreserved[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
    const char *base = receipt->is_sent ? tracker->login.url : LOCAL_SERVER;
    if (!whole_project) {
        jm_format_text(link, size, "%s/runs/%s", base, receipt->id);
        return;
    }
    jm_format_text(link, size, "%s/history?project=", base);
    for (const char *at = tracker->project; *at != '\0'; at++) {
        const size_t used = strlen(link);
        jm_format_text(link + used, size - used, strchr(unreserved, *at) != NULL ? "%c" : "%%%02X",
                       (unsigned char)*at);
    }
}

void jm_tracker_announce(const struct jm_tracker *tracker, const struct jm_receipt *receipt, size_t count,
                         char *sentence, size_t size) {
    char link[1024], runs[32] = "";
    jm_tracker_link(tracker, receipt, count > 1, link, sizeof link);
    if (count > 1) {
        jm_format_text(runs, sizeof runs, "%zu runs ", count);
    }
    jm_format_text(sentence, size, "saved %sin project '%s'%s %s", runs, tracker->project,
                   receipt->is_sent ? ":" : "; start joulemark serve and open", link);
}

bool jm_tracker_file(size_t index, char *path, size_t size) {
    char store[JM_STORE_PATH_SIZE];
    return index < 2 && jm_store_path(store, sizeof store) == JM_OK &&
           jm_format_text(path, size, "%s%s", store, index == 0 ? "" : JM_OUTBOX_LOCK_SUFFIX);
}
