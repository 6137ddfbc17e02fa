/* CSV files. */
#include "base/text.h"
#include "cli/runs_csv.h"
#include "report/csv.h"
#include "report/fields.h"
#include "server/answers.h"
#include "server/catalog.h"

/* The store is unlocked between these, so that an export holds no upload up. */
enum { RUNS_AT_ONCE = 500 };

static const char *const PHASE_COLUMNS[] = {"phase",
                                            "count",
                                            "total_energy_j",
                                            "total_energy_err_j",
                                            "total_duration_s",
                                            "energy_j.median",
                                            "energy_j.spread",
                                            "duration_s.median",
                                            "duration_s.spread",
                                            "units",
                                            "energy_per_unit_j",
                                            "source",
                                            "partial",
                                            "warning_codes",
                                            NULL};
static const char *const STEP_COLUMNS[] = {
    "step",   "steps",  "energy_j", "energy_err_j", "energy_per_step_j", "other_j", "duration_s", "avg_w",
    "peak_w", "source", NULL};

static jm_status begin_csv(struct call *call, const char *stem, const char *ending) {
    const jm_status status = call_begin_file(call, "text/csv; charset=utf-8", stem, ending);
    if (status == JM_OK) {
        /* Without the byte order mark, Excel garbles all but ASCII. */
        fputs("\xEF\xBB\xBF", call->file.stream);
    }
    return status;
}

jm_status answer_runs_csv(struct call *call) {
    struct catalog_walk walk = {.search = call_value(call, "search"), .has_more = true};
    char last_id[JM_RUN_ID_SIZE];
    jm_status status = catalog_project(call, &walk.project);
    status = status == JM_OK ? begin_csv(call, call_value(call, "project"), " runs.csv") : status;
    if (status == JM_OK) {
        runs_csv_header(call->file.stream);
    }
    while (status == JM_OK && walk.has_more) {
        json_t *runs = json_array();
        status = catalog_runs(call->store, &walk, RUNS_AT_ONCE, runs);
        for (size_t i = 0; i < json_array_size(runs); i++) {
            runs_csv_row(call->file.stream, json_array_get(runs, i));
            jm_copy_text(last_id, sizeof last_id, report_text(json_array_get(runs, i), "id"));
        }
        walk.before = last_id;
        json_decref(runs);
    }
    return status;
}

static jm_status export_part(struct call *call, const char *ending,
                             void (*write)(FILE *out, const json_t *run)) {
    json_t *run = NULL;
    jm_status status = catalog_run(call, &run);
    status = status == JM_OK ? begin_csv(call, report_text(run, "name"), ending) : status;
    if (status == JM_OK) {
        write(call->file.stream, run);
    }
    json_decref(run);
    return status;
}

static void write_phases(FILE *out, const json_t *run) {
    const char *name = NULL;
    json_t *phase = NULL;
    runs_csv_titles(out, PHASE_COLUMNS);
    fputc('\n', out);
    json_object_foreach(json_object_get(run, "summary"), name, phase) {
        csv_write_text(out, name);
        fputc(',', out);
        runs_csv_cells(out, PHASE_COLUMNS + 1, phase);
        fputc('\n', out);
    }
}

static void write_steps(FILE *out, const json_t *run) {
    const json_t *rows = json_object_get(json_object_get(run, "steps"), "rows");
    runs_csv_titles(out, STEP_COLUMNS);
    fputc('\n', out);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_object_set(json_array_get(rows, i), "source", json_object_get(run, "source"));
        runs_csv_cells(out, STEP_COLUMNS, json_array_get(rows, i));
        fputc('\n', out);
    }
}

jm_status answer_phases_csv(struct call *call) {
    return export_part(call, " phases.csv", write_phases);
}

jm_status answer_steps_csv(struct call *call) {
    return export_part(call, " steps.csv", write_steps);
}
