/* The Prometheus text format. docs/agent.md lists the series. */
#include <math.h>

#include "agent/agent.h"
#include "cli/library.h"
#include "report/fields.h"

static const double FINISHED_JOBS_STAY_S = 300;

enum family {
    AGENT_INFO,
    AGENT_START,
    DEVICE_ENERGY,
    DEVICE_POWER,
    DEVICE_AGE,
    DEVICE_UP,
    DEVICE_INFO,
    GPU_TEMPERATURE,
    GPU_CLOCK,
    GPU_BUSY,
    GPU_LIMIT,
    PHASE_ENERGY,
    PHASE_DURATION,
    PHASE_COUNT,
    PHASES_OPEN,
    PHASES_ABANDONED,
    JOB_ENERGY,
    JOB_COVERAGE,
    JOB_RUNNING,
    JOB_INFO,
    FAMILIES
};

/* A name that ends in _total is a counter's. */
static const struct {
    const char *name, *help;
} FAMILY[FAMILIES] = {
    [AGENT_INFO] = {"joules_agent_info", "The agent's version and node."},
    [AGENT_START] = {"joules_agent_start_time_seconds", "When the agent started, in Unix time."},
    [DEVICE_ENERGY] = {"joules_device_energy_joules_total", "Energy since the agent started."},
    [DEVICE_POWER] = {"joules_device_power_watts", "Power over the latest half second of readings."},
    [DEVICE_AGE] = {"joules_device_reading_age_seconds", "Time since the meter last answered."},
    [DEVICE_UP] = {"joules_device_up", "1 while the device is being measured."},
    [DEVICE_INFO] = {"joules_device_info", "The device's stable id, and how it is read."},
    [GPU_TEMPERATURE] = {"joules_gpu_temperature_celsius", "The GPU's temperature."},
    [GPU_CLOCK] = {"joules_gpu_clock_hertz", "The GPU's SM clock."},
    [GPU_BUSY] = {"joules_gpu_busy_ratio", "Share of the time with a kernel running."},
    [GPU_LIMIT] = {"joules_gpu_power_limit_watts", "The GPU's power limit."},
    [PHASE_ENERGY] = {"joules_phase_energy_joules_total", "Energy of ended phases, each instant once."},
    [PHASE_DURATION] = {"joules_phase_duration_seconds_total", "Time in ended phases, each instant once."},
    [PHASE_COUNT] = {"joules_phases_total", "Phases that have ended."},
    [PHASES_OPEN] = {"joules_phases_open", "Phases that are open."},
    [PHASES_ABANDONED] = {"joules_phases_abandoned_total", "Phases that were never ended, and were dropped."},
    [JOB_ENERGY] = {"joules_job_energy_joules_total", "The job's share of the device's energy."},
    [JOB_COVERAGE] = {"joules_job_coverage_ratio", "Share of the job's time that was sampled on time."},
    [JOB_RUNNING] = {"joules_job_running", "1 until the job has finished."},
    [JOB_INFO] = {"joules_job_info", "The job's name, and how its energy was found."},
};

/* A family's samples must stand together, whatever order they come in. */
struct page {
    jm_text samples[FAMILIES];
    bool stored;
};

/* Names and values by turns. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool add_escaped(jm_text *text, const char *value) {
    if (!jm_array_reserve(text, text->count + 2 * strlen(value) + 1)) {
        return false;
    }
    for (; *value != '\0'; value++) {
        if (*value == '\\' || *value == '"' || *value == '\n') {
            text->at[text->count++] = '\\';
        }
        text->at[text->count++] = (char)(*value == '\n' ? 'n' : *value);
    }
    return true;
}

/* NAN is left out. The agent never sets a locale. */
static void add(struct page *page, enum family family, const char *const *labels, double value) {
    jm_text *text = &page->samples[family];
    if (!isfinite(value)) {
        return;
    }
    page->stored &= jm_text_add(text, FAMILY[family].name);
    for (const char *const *label = labels; label != NULL && *label != NULL; label += 2) {
        page->stored &= jm_text_add(text, label == labels ? "{" : ",") && jm_text_add(text, label[0]) &&
                        jm_text_add(text, "=\"") && add_escaped(text, label[1]) && jm_text_add(text, "\"");
    }
    char ending[40];
    snprintf(ending, sizeof ending, "%s %.15g\n", labels != NULL ? "}" : "", value);
    page->stored &= jm_text_add(text, ending);
}

static void add_health(struct page *page, const char *device, const json_t *health) {
    const char *const *labels = LABELS("device", device);
    add(page, GPU_TEMPERATURE, labels, report_number(health, "temp_c"));
    add(page, GPU_CLOCK, labels, report_number(health, "clock_mhz") * 1e6);
    add(page, GPU_BUSY, labels, report_number(health, "busy_pct") / 100);
    add(page, GPU_LIMIT, labels, report_number(health, "power_limit_w"));
}

static void add_device(struct page *page, struct agent_books *books, size_t number, const json_t *status) {
    const struct jm_session *session = books->session;
    const struct jm_meter_info *info = &session->roster.meters.at[number];
    const char *name = report_text(status, "name");
    const char *const *labels = LABELS("device", name, "kind", jm_kind_word(info->kind), "source",
                                       info->facts.model_error > 0 ? "estimated" : "measured");
    const double energy_j = agent_books_read_j(books, number);
    const double age_s = report_number(status, "age_s");
    const double power_w = report_number(status, "power_w");
    const bool answers =
        !jm_model_is_silent(&session->timeline.meters.at[number].model, session->timeline.now_ns);
    add(page, DEVICE_ENERGY, labels, energy_j);
    add(page, DEVICE_AGE, labels,
        isnan(age_s) ? jm_seconds(session->timeline.now_ns - session->roster.origin_ns) : age_s);
    add(page, DEVICE_UP, labels, answers && !isnan(energy_j) && !isnan(power_w));
    add(page, DEVICE_INFO,
        LABELS("device", name, "id", report_text(status, "id"), "method", report_text(status, "method")), 1);
    if (answers) {
        add(page, DEVICE_POWER, labels, power_w);
        add_health(page, name, json_object_get(status, "health"));
    }
}

static void add_phases(struct page *page, struct agent_books *books) {
    agent_books_export(books);
    for (size_t i = 0; i < books->exports.count; i++) {
        const struct agent_export *export = &books->exports.at[i];
        const char *const *labels = LABELS("phase", export->name);
        add(page, PHASE_ENERGY, labels, export->shown.energy_j);
        add(page, PHASE_DURATION, labels, export->shown.duration_s);
        add(page, PHASE_COUNT, labels, export->shown.count);
    }
}

static void add_job(void *page, const struct jm_job *job) {
    const char *kind = jm_job_kind_word(job->kind);
    const char *attribution = jm_attribution_word(job->attribution);
    for (size_t i = 0; i < job->device_count; i++) {
        add(page, JOB_ENERGY, LABELS("job_id", job->id, "job_kind", kind, "device", job->devices[i].name),
            job->devices[i].energy_j);
    }
    add(page, JOB_COVERAGE, LABELS("job_id", job->id, "job_kind", kind), job->coverage);
    add(page, JOB_RUNNING, LABELS("job_id", job->id, "job_kind", kind), job->is_running);
    add(page, JOB_INFO,
        LABELS("job_id", job->id, "job_kind", kind, "job_name", job->name, "attribution",
               attribution != NULL ? attribution : "", "source",
               job->is_estimated ? "estimated" : "measured"),
        1);
}

static bool bind_page(struct page *page, jm_text *text) {
    for (size_t i = 0; i < FAMILIES; i++) {
        const char *name = FAMILY[i].name;
        char heading[256];
        snprintf(heading, sizeof heading, "# HELP %s %s\n# TYPE %s %s\n", name, FAMILY[i].help, name,
                 strstr(name, "_total") != NULL ? "counter" : "gauge");
        page->stored =
            page->stored && (page->samples[i].count == 0 ||
                             (jm_text_add(text, heading) && jm_text_add(text, page->samples[i].at)));
        jm_array_free(&page->samples[i]);
    }
    return page->stored;
}

bool agent_write_metrics(struct agent *agent, const struct agent_errand *errand, jm_text *text) {
    struct jm_session *session = agent->books.session;
    json_t *status = cli_status(session);
    struct page page = {.stored = status != NULL};
    add(&page, AGENT_INFO, LABELS("version", jm_version(), "node", session->roster.host), 1);
    add(&page, PHASES_OPEN, NULL, (double)errand->open);
    add(&page, PHASES_ABANDONED, NULL, (double)errand->abandoned);
    jm_session_lock_books(session);
    add(&page, AGENT_START, NULL, jm_session_unix_s(session, session->roster.origin_ns));
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        if (session->roster.meters.at[i].counted) {
            add_device(&page, &agent->books, i, json_array_get(json_object_get(status, "meters"), i));
        }
    }
    add_phases(&page, &agent->books);
    jm_unlock(&session->books);
    json_decref(status);
    jm_jobs_visit(agent->jobs, FINISHED_JOBS_STAY_S, add_job, &page);
    return bind_page(&page, text);
}
