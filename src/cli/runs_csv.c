#include "cli/runs_csv.h"

#include <time.h>

#include "base/array.h"
#include "base/text.h"
#include "report/csv.h"
#include "report/fields.h"
#include "report/summary.h"
#include "session/carbon.h"
#include "tracking/run.h"

#define JOULES_PER_KWH 3.6e6

static const char *const COLUMNS[] = {"id",
                                      "project",
                                      "name",
                                      "host",
                                      "started_at",
                                      "duration_s",
                                      "energy_j",
                                      "energy_err_j",
                                      "avg_w",
                                      "peak_w",
                                      "gpu_energy_j",
                                      "cpu_energy_j",
                                      "units",
                                      "energy_per_unit_j",
                                      "co2_g",
                                      "cost",
                                      "source",
                                      "partial",
                                      "attribution",
                                      "coverage",
                                      "exit_code",
                                      "limit_pct",
                                      "locked_mhz",
                                      "gpu.clock_mhz",
                                      "gpu.busy_pct",
                                      "gpu.throttled_pct",
                                      "gpu.temp_max_c",
                                      "gpu.power_limit_w",
                                      "cluster.rank",
                                      "cluster.ranks",
                                      "owner",
                                      "warning_codes",
                                      NULL};

static void write_time(FILE *out, const struct tm *time, const char *zone) {
    char text[32] = "";
    if (time != NULL) {
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", time);
    }
    fprintf(out, "%s%s", text, zone);
}

void runs_csv_titles(FILE *out, const char *const *columns) {
    for (; *columns != NULL; columns++) {
        for (const char *at = *columns; *at != '\0'; at++) {
            fputc(*at == '.' ? '_' : *at, out);
        }
        fputs(columns[1] != NULL ? "," : "", out);
    }
}

void runs_csv_header(FILE *out) {
    runs_csv_titles(out, COLUMNS);
    fputs(",started_utc\n", out);
}

/* An uploaded list may hold anything, and must stay one cell. */
static void write_words(FILE *out, const json_t *words) {
    char text[1024] = "";
    for (size_t i = 0; i < json_array_size(words); i++) {
        const size_t used = strlen(text);
        jm_format_text(text + used, sizeof text - used, "%s%s", i > 0 ? " " : "",
                       report_text_of(json_array_get(words, i)));
    }
    csv_write_text(out, text);
}

void runs_csv_cells(FILE *out, const char *const *columns, const json_t *row) {
    for (; *columns != NULL; columns++) {
        const size_t length = strcspn(*columns, ".");
        const json_t *value = json_object_getn(row, *columns, length);
        value = (*columns)[length] == '.' ? json_object_get(value, *columns + length + 1) : value;
        (json_is_array(value) ? write_words : csv_write_value)(out, value);
        fputs(columns[1] != NULL ? "," : "", out);
    }
}

void runs_csv_row(FILE *out, const json_t *run) {
    runs_csv_cells(out, COLUMNS, run);
    fputc(',', out);
    const time_t started = (time_t)report_number(run, "started_at");
    write_time(out, gmtime_r(&started, &(struct tm){0}), "Z\n");
}

const char runs_codecarbon_header[] =
    "timestamp,project_name,run_id,experiment_id,duration,emissions,emissions_rate,cpu_power,gpu_power,"
    "ram_power,cpu_energy,gpu_energy,ram_energy,energy_consumed,water_consumed,country_name,country_iso_code,"
    "region,cloud_provider,cloud_region,os,python_version,codecarbon_version,cpu_count,cpu_model,gpu_count,"
    "gpu_model,longitude,latitude,ram_total_size,tracking_mode,cpu_utilization_percent,"
    "gpu_utilization_percent,ram_utilization_percent,ram_used_gb,on_cloud,pue,wue";

/* Each of these starts a new cell. What is not known stays empty, and is never 0. */
static void add_text(FILE *out, const char *text) {
    fputc(',', out);
    csv_write_text(out, text);
}

static void add_number(FILE *out, double number) {
    fputc(',', out);
    if (isfinite(number)) {
        fprintf(out, "%.15g", number);
    }
}

static void add_blanks(FILE *out, int count) {
    fprintf(out, "%.*s", count, ",,,,");
}

struct parts {
    double ram_j;
    size_t gpu_count;
    char gpu_models[512]; /* "2 x NVIDIA H100" */
};

static struct parts parts_of(const json_t *run) {
    json_t *meters = jm_run_meters(run);
    struct parts parts = {.ram_j = NAN};
    for (size_t i = 0, alike = 1; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        const char *model = report_gpu_model(report_text(meter, "name"));
        const size_t used = strlen(parts.gpu_models);
        if (report_text_is(meter, "kind", "dram")) {
            parts.ram_j = (isnan(parts.ram_j) ? 0 : parts.ram_j) + report_number(meter, "energy_j");
        }
        if (!report_text_is(meter, "kind", "gpu")) {
            continue;
        }
        parts.gpu_count++;
        if (strcmp(model, report_gpu_model(report_text(json_array_get(meters, i + 1), "name"))) == 0) {
            alike++;
        } else {
            jm_format_text(parts.gpu_models + used, sizeof parts.gpu_models - used, "%s%zu x %s",
                           used > 0 ? ", " : "", alike, model);
            alike = 1;
        }
    }
    json_decref(meters);
    return parts;
}

/* A country's intensity is credited as "France, 2023: ...". */
static void add_country(FILE *out, const char *basis) {
    for (const struct jm_grid *grid = jm_grids; grid < jm_grids + jm_grid_count; grid++) {
        if (jm_starts_with(basis, grid->name) && jm_starts_with(basis + strlen(grid->name), ", ")) {
            add_text(out, grid->name);
            add_text(out, grid->iso3);
            return;
        }
    }
    add_blanks(out, 2);
}

/* The format has no column for an estimate, so the CPU's name carries the label. */
static void add_machine(FILE *out, const json_t *run, const struct parts *parts) {
    const json_t *hardware = json_object_get(run, "hardware");
    char cpu_model[256];
    jm_format_text(cpu_model, sizeof cpu_model, "%.200s%s", report_text(hardware, "cpu_model"),
                   report_text_is(run, "source", "measured") ? "" : " (energy estimated)");
    add_text(out, report_text(hardware, "os"));
    add_blanks(out, 2);
    add_number(out, report_number(hardware, "cpu_count"));
    add_text(out, jm_trim(cpu_model));
    add_number(out, parts->gpu_count > 0 ? (double)parts->gpu_count : NAN);
    add_text(out, parts->gpu_models);
}

void runs_codecarbon_row(FILE *out, const json_t *run) {
    const struct parts parts = parts_of(run);
    const double duration_s = report_number(run, "duration_s"), co2_kg = report_number(run, "co2_g") / 1000;
    const double pue = isnan(report_number(run, "pue")) ? 1 : report_number(run, "pue");
    const double joules[] = {report_number(run, "cpu_energy_j") - (isnan(parts.ram_j) ? 0 : parts.ram_j),
                             report_number(run, "gpu_energy_j"), parts.ram_j, report_number(run, "energy_j")};
    /* CodeCarbon stamps a row with the end of the run, and applies the PUE to energy but not to power. */
    const time_t ended = (time_t)fmin(report_number(run, "started_at") + duration_s, 1e12);
    write_time(out, localtime_r(&ended, &(struct tm){0}), "");
    add_text(out, report_text(run, "project"));
    add_text(out, report_text(run, "id"));
    add_text(out, report_text(run, "name"));
    add_number(out, duration_s);
    add_number(out, co2_kg);
    add_number(out, co2_kg / duration_s);
    for (size_t i = 0; i + 1 < JM_COUNT_OF(joules); i++) {
        add_number(out, joules[i] / duration_s);
    }
    for (size_t i = 0; i < JM_COUNT_OF(joules); i++) {
        add_number(out, joules[i] * pue / JOULES_PER_KWH);
    }
    add_blanks(out, 1);
    add_country(out, report_text(run, "co2_basis"));
    add_blanks(out, 3);
    add_machine(out, run, &parts);
    add_blanks(out, 3);
    const bool is_whole = jm_starts_with(report_text(run, "attribution"), "whole_");
    add_text(out, is_whole && json_object_get(run, "job_id") == NULL ? "machine" : "process");
    add_blanks(out, 1);
    add_number(out, report_number(json_object_get(run, "gpu"), "busy_pct"));
    add_blanks(out, 3);
    add_number(out, pue);
    fputs(",\n", out);
}
