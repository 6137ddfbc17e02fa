#include "report/comparison.h"

#include "base/array.h"
#include "base/text.h"
#include "report/csv.h"
#include "report/fields.h"

static const char *const RUN_KEYS[] = {
    "started_at",   "duration_s", "energy_j",     "energy_err_j", "avg_w", "peak_w",
    "above_idle_j", "cpu_time_s", "gpu_energy_j", "cpu_energy_j", "units", "energy_per_unit_j",
    "co2_g",        "cost",       "source",       "partial",      "final", "warning_codes"};
static const char *const GPU_KEYS[] = {"clock_mhz",     "clock_pct",        "busy_pct",     "mem_busy_pct",
                                       "throttled_pct", "throttle_reasons", "temp_start_c", "temp_end_c",
                                       "temp_max_c",    "power_limit_w"};

struct row {
    const json_t *block, *command, *run;
    size_t number;
};

typedef JM_ARRAY(struct row) rows;

static int by_start(const void *left, const void *right) {
    const double a = report_number(((const struct row *)left)->run, "started_at");
    const double b = report_number(((const struct row *)right)->run, "started_at");
    return (a > b) - (a < b);
}

/* devices gets a key for every device of any run. */
static bool gather(const json_t *block, rows *all, json_t *devices) {
    const json_t *commands = json_object_get(block, "commands");
    for (size_t i = 0; i < json_array_size(commands); i++) {
        const json_t *command = json_array_get(commands, i), *runs = json_object_get(command, "runs");
        for (size_t number = 1; number <= json_array_size(runs); number++) {
            const json_t *run = json_array_get(runs, number - 1);
            json_object_update(devices, json_object_get(run, "devices"));
            if (!jm_array_push(all, (struct row){block, command, run, number})) {
                return false;
            }
        }
    }
    return true;
}

static void write_titles(FILE *out, json_t *devices) {
    const char *device = NULL;
    const json_t *unused = NULL;
    fputs("name,label,run,limit_pct,locked_mhz", out);
    for (size_t i = 0; i < JM_COUNT_OF(RUN_KEYS); i++) {
        fprintf(out, ",%s", RUN_KEYS[i]);
    }
    for (size_t i = 0; i < JM_COUNT_OF(GPU_KEYS); i++) {
        fprintf(out, ",%s", GPU_KEYS[i]);
    }
    json_object_foreach(devices, device, unused) {
        struct report_line title;
        jm_format_text(title.text, sizeof title.text, "%s (J)", device);
        fputc(',', out);
        csv_write_text(out, title.text);
    }
    fputc('\n', out);
}

static void write_field(FILE *out, const json_t *object, const char *key) {
    fputc(',', out);
    csv_write_value(out, json_object_get(object, key));
}

static void write_row(FILE *out, const struct row *row, json_t *devices) {
    const char *device = NULL;
    const json_t *unused = NULL;
    csv_write_text(out, report_text(row->command, "name"));
    write_field(out, row->run, "name");
    fprintf(out, ",%zu", row->number);
    write_field(out, row->block, "limit_pct");
    write_field(out, row->block, "locked_mhz");
    for (size_t i = 0; i < JM_COUNT_OF(RUN_KEYS); i++) {
        write_field(out, row->run, RUN_KEYS[i]);
    }
    for (size_t i = 0; i < JM_COUNT_OF(GPU_KEYS); i++) {
        write_field(out, json_object_get(row->run, "gpu"), GPU_KEYS[i]);
    }
    json_object_foreach(devices, device, unused) {
        write_field(out, json_object_get(row->run, "devices"), device);
    }
    fputc('\n', out);
}

bool report_comparison_csv(FILE *out, const json_t *comparison) {
    const json_t *blocks = json_object_get(comparison, "blocks");
    json_t *devices = json_object();
    rows all = {0};
    bool ok = devices != NULL;
    for (size_t i = 0; ok && i < json_array_size(blocks); i++) {
        ok = gather(json_array_get(blocks, i), &all, devices);
    }
    if (all.count > 0) {
        qsort(all.at, all.count, sizeof *all.at, by_start);
    }
    write_titles(out, devices);
    for (size_t i = 0; i < all.count; i++) {
        write_row(out, &all.at[i], devices);
    }
    jm_array_free(&all);
    json_decref(devices);
    return ok;
}
