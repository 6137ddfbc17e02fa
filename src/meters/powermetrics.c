/* Apple Silicon: a meter for each part of the chip, all fed by one powermetrics. */
#include "base/text.h"
#include "base/units.h"
#include "meters/backends.h"
#include "meters/found.h"
#include "meters/powermetrics_process.h"
#include "meters/powermetrics_totals.h"
#include "platform/clock.h"
#include "platform/thread.h"

static const char SUBJECT[] = "Apple Silicon";
static const int64_t LONGEST_START_NS = 10 * JM_S;
static const int64_t LONGEST_SILENCE_NS = 5 * JM_S;
static const int64_t GATHER_NS = 2 * JM_MS, HURRIED_GAP_NS = 10 * JM_MS, STOP_CHECK_NS = 50 * JM_MS;

static const struct {
    const char *id, *name;
    enum jm_meter_kind kind;
} PARTS[JM_SOC_PARTS] = {
    [JM_SOC_CPU] = {"apple:cpu", "CPU package 0", JM_METER_CPU},
    [JM_SOC_GPU] = {"apple:gpu", "GPU 0 Apple Silicon", JM_METER_GPU},
    [JM_SOC_ANE] = {"apple:ane", "Neural Engine 0", JM_METER_OTHER},
    [JM_SOC_DRAM] = {"apple:dram", "DRAM 0", JM_METER_DRAM},
};

/* The last two are the reading thread's until it has stopped. */
struct feed {
    struct jm_monitor monitor;
    struct jm_soc_totals totals;
    int holders;
    bool is_stopping, has_stopped;
    struct jm_powermetrics_process process;
    struct jm_powermetrics_parser parser;
};

struct part {
    struct jm_meter meter;
    struct feed *feed;
    enum jm_soc_part part;
    uint64_t taken;
};

static void *read_feed(void *argument) {
    struct feed *feed = argument;
    char bytes[65536];
    for (bool goes_on = true; goes_on;) {
        const ssize_t length =
            jm_powermetrics_read(&feed->process, bytes, sizeof bytes, jm_now_ns() + STOP_CHECK_NS);
        const int64_t now_ns = jm_now_ns();
        struct jm_soc_sample sample;
        jm_lock(&feed->monitor);
        for (const char *at = bytes;
             length > 0 && jm_powermetrics_parse(&feed->parser, &at, bytes + length, now_ns, &sample);) {
            jm_soc_totals_add(&feed->totals, &sample);
            jm_wake_all(&feed->monitor);
        }
        goes_on = length >= 0 && !feed->is_stopping;
        jm_unlock(&feed->monitor);
        /* A sample is thousands of lines, and its first has dated it: the rest need not wake us one by one.
         */
        if (feed->parser.is_plist) {
            jm_sleep_until(now_ns + GATHER_NS);
        }
    }
    jm_powermetrics_stop(&feed->process);
    jm_lock(&feed->monitor);
    feed->has_stopped = true;
    jm_wake_all(&feed->monitor);
    jm_unlock(&feed->monitor);
    return NULL;
}

static enum jm_read read_dated(struct jm_meter *meter, int64_t gap_ns, struct jm_dated *dated) {
    struct part *part = (struct part *)meter;
    struct feed *feed = part->feed;
    const int64_t now_ns = jm_now_ns();
    jm_lock(&feed->monitor);
    const uint64_t behind = feed->totals.count - part->taken;
    part->taken += behind > JM_MOST_DATED ? behind - JM_MOST_DATED : 0;
    for (dated->count = 0; part->taken < feed->totals.count; part->taken++) {
        const struct jm_soc_total *total = &feed->totals.at[part->taken % JM_SOC_KEPT_TOTALS];
        dated->at[dated->count++] = (struct jm_dated_energy){total->at_ns, total->energy_uj[part->part]};
    }
    const char *failure = feed->has_stopped                                    ? "powermetrics has ended"
                          : now_ns - feed->totals.seen_ns > LONGEST_SILENCE_NS ? "powermetrics is silent"
                                                                               : NULL;
    jm_unlock(&feed->monitor);
    dated->due_ns = now_ns + jm_max_ns(jm_min_ns(gap_ns, JM_S), HURRIED_GAP_NS);
    return dated->count == 0 && failure != NULL ? jm_meter_failed(meter, failure) : JM_READ_OK;
}

/* With the lock held. */
static void stop(struct feed *feed) {
    feed->is_stopping = true;
    while (!feed->has_stopped) {
        jm_wait_until(&feed->monitor, jm_now_ns() + JM_S);
    }
}

static void release(struct feed *feed) {
    jm_lock(&feed->monitor);
    const bool is_last = --feed->holders == 0;
    if (is_last) {
        stop(feed);
    }
    jm_unlock(&feed->monitor);
    if (is_last) {
        jm_monitor_destroy(&feed->monitor);
        free(feed);
    }
}

static void close_part(struct jm_meter *meter) {
    release(((struct part *)meter)->feed);
    free(meter);
}

static jm_status add_part(struct feed *feed, enum jm_soc_part which, struct jm_found *found) {
    static const struct jm_meter_ops ops = {.read_dated = read_dated, .close = close_part};
    struct part *part = malloc(sizeof *part);
    if (part == NULL) {
        return jm_fail_memory();
    }
    *part = (struct part){{.ops = &ops, .fragility = JM_STURDY}, feed, which, 0};
    struct jm_meter_info *info = &part->meter.info;
    *info = (struct jm_meter_info){
        .backend = "powermetrics",
        .note = "Apple's own figure, which the chip derives from a model of its activity",
        .kind = PARTS[which].kind,
        .counted = true,
        .facts = {.fast_period_ns = JM_POWERMETRICS_PERIOD_MS * JM_MS,
                  .coarse_uj = 1000,
                  .is_from_powermetrics = true,
                  .ceiling_w = 500}};
    jm_copy_text(info->id, sizeof info->id, PARTS[which].id);
    jm_copy_text(info->name, sizeof info->name, PARTS[which].name);
    feed->holders++;
    return jm_found_add(found, &part->meter);
}

static jm_status explain_no_start(const struct jm_powermetrics_process *process, struct jm_found *found) {
    if (jm_powermetrics_was_refused(process)) {
        return jm_found_notice(
            found, JM_NOTICE_UNMEASURED, "powermetrics_forbidden", SUBJECT,
            "run `sudo -v` in this terminal first, or let sudoers run powermetrics without a password",
            "powermetrics was not allowed to start: %s", process->complaint);
    }
    return jm_found_notice(found, JM_NOTICE_UNMEASURED, "powermetrics_failed", SUBJECT,
                           "check that `sudo powermetrics --samplers cpu_power` shows a CPU Power; Intel "
                           "Macs and virtual machines do not",
                           "powermetrics gave no CPU energy%s%s", process->complaint[0] != '\0' ? ": " : "",
                           process->complaint);
}

static bool is_wanted(enum jm_soc_part part, const struct jm_meter_request *request) {
    return part != JM_SOC_GPU
               ? request->want_cpu
               : request->want_gpu && (request->numbering == JM_GPUS_VISIBLE || request->gpus[0] != '\0');
}

static jm_status add_parts(struct feed *feed, const struct jm_meter_request *request,
                           struct jm_found *found) {
    const int64_t limit_ns = jm_now_ns() + LONGEST_START_NS;
    jm_lock(&feed->monitor);
    while (feed->totals.count == 0 && !feed->has_stopped && jm_wait_until(&feed->monitor, limit_ns)) {
    }
    const bool has_sample = feed->totals.count > 0;
    if (!has_sample) {
        stop(feed);
    }
    jm_unlock(&feed->monitor);
    if (!has_sample) {
        jm_make_printable(feed->process.complaint);
        return explain_no_start(&feed->process, found);
    }
    jm_status status = JM_OK;
    for (enum jm_soc_part part = 0; status == JM_OK && part < JM_SOC_PARTS; part++) {
        if (is_wanted(part, request) && feed->totals.has_part[part]) {
            status = add_part(feed, part, found);
        } else if (is_wanted(part, request) && part != JM_SOC_DRAM) {
            status = jm_found_notice(found, JM_NOTICE_UNMEASURED, "powermetrics_failed", PARTS[part].name,
                                     "please report this, with your version of macOS",
                                     "powermetrics gives no figure for it");
        }
    }
    return status;
}

static bool names_other_gpu(const struct jm_meter_request *request) {
    const char *list = request->gpus;
    return request->numbering != JM_GPUS_VISIBLE && *list != '\0' && strcmp(list, "0") != 0 &&
           strcmp(list, "all") != 0 && strcmp(list, PARTS[JM_SOC_GPU].id) != 0;
}

jm_status jm_find_powermetrics(const struct jm_meter_request *request, struct jm_found *found) {
    char path[PATH_MAX];
    if (!jm_find_system_program("powermetrics", path)) {
#ifdef __APPLE__
        return jm_found_notice(found, JM_NOTICE_ABSENT, "no_powermetrics", SUBJECT, "put /usr/bin on PATH",
                               "powermetrics was not found");
#else
        return JM_OK;
#endif
    }
    if (request->want_gpu && names_other_gpu(request)) {
        return jm_refuse_value(request->gpus, "names a GPU that this machine lacks: its only one is 0");
    }
    struct feed *feed = calloc(1, sizeof *feed);
    if (feed == NULL) {
        return jm_fail_memory();
    }
    if (!jm_powermetrics_start(&feed->process, path)) {
        const jm_status status = explain_no_start(&feed->process, found);
        free(feed);
        return status;
    }
    jm_monitor_init(&feed->monitor);
    feed->holders = 1;
    const bool has_thread = jm_thread_start(read_feed, feed);
    if (!has_thread) {
        jm_powermetrics_stop(&feed->process);
        feed->has_stopped = true;
    }
    const jm_status status = has_thread ? add_parts(feed, request, found) : jm_fail_memory();
    release(feed);
    return status;
}
