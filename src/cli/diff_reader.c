#include "cli/diff_reader.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/json_file.h"
#include "report/fields.h"

struct reader {
    struct cli_json_file file;
    struct diff_runs *runs;
    size_t first_run;
    struct diff_run steps; /* step rows that no run holds yet */
};

static const struct diff_run NO_STEPS = {.steps_only = true, .peak_w = NAN};

/* NAN for null or no such field. */
static bool read_figure(const struct reader *reader, const json_t *object, const char *key, double *figure) {
    const json_t *value = json_object_get(object, key);
    *figure = report_number_of(value);
    return value == NULL || json_is_null(value) || *figure >= 0 ||
           cli_refuse("%s, line %zu: %s must be a number of 0 or more", reader->file.path,
                      reader->file.value_line, key);
}

static bool add_run(struct reader *reader, struct diff_run run, const char *name) {
    jm_copy_text(run.name, sizeof run.name, name);
    return jm_array_push(reader->runs, run) || cli_refuse("out of memory");
}

static void read_labels(struct diff_run *run, const json_t *object) {
    run->estimated |=
        report_text_is(object, "source", "estimated") || report_text_is(object, "source", "mixed");
    /* A rank's share is only a part of what its devices used. */
    run->partial |= report_is_true(object, "partial") ||
                    report_number(json_object_get(object, "cluster"), "counted_elsewhere_j") > 0;
}

/* The names that one kind of record has for the same figures. */
struct keys {
    const char *energy, *error, *duration, *peak, *steps;
};

static bool read_figures(const struct reader *reader, const json_t *object, const struct keys *keys,
                         struct diff_run *run) {
    *run = (struct diff_run){.step_energy_j = NAN};
    read_labels(run, object);
    return read_figure(reader, object, keys->energy, &run->energy_j) &&
           read_figure(reader, object, keys->error, &run->energy_err_j) &&
           read_figure(reader, object, keys->duration, &run->duration_s) &&
           read_figure(reader, object, keys->peak, &run->peak_w) &&
           read_figure(reader, object, keys->steps, &run->steps) &&
           read_figure(reader, object, "other_j", &run->other_j);
}

static bool read_step(struct reader *reader, const json_t *object) {
    static const struct keys ours = {"energy_j", "energy_err_j", "duration_s", "peak_w", "steps"};
    static const struct keys matchas = {"energy_j", "energy_err_j", "duration_s", "peak_power_w", "step_gap"};
    const struct keys *keys = report_text_is(object, "type", "step") ? &matchas : &ours;
    struct diff_run row;
    if (!read_figures(reader, object, keys, &row)) {
        return false;
    }
    reader->file.may_end_in_a_row = true;
    if (isnan(row.energy_j)) {
        return true;
    }
    if (!(row.steps > 0)) {
        return cli_refuse("%s, line %zu: a row with energy_j needs %s", reader->file.path,
                          reader->file.value_line, keys->steps);
    }
    struct diff_run *sum = &reader->steps;
    sum->energy_j += row.energy_j;
    sum->step_energy_j += row.energy_j;
    sum->duration_s += row.duration_s;
    sum->steps += row.steps;
    sum->other_j += row.other_j;
    sum->peak_w = fmax(sum->peak_w, row.peak_w);
    read_labels(sum, object);
    return true;
}

/* The errors of neighbouring steps cancel, so the rows do not tell that of their sum. */
static bool end_steps(struct reader *reader) {
    struct diff_run run = reader->steps;
    run.energy_err_j = NAN;
    reader->steps = NO_STEPS;
    return run.steps == 0 || add_run(reader, run, "");
}

static bool read_matcha_end(struct reader *reader, const json_t *object) {
    static const struct keys keys = {"total_energy_j", "", "duration_s", "peak_power_w", ""};
    struct diff_run run;
    if (!read_figures(reader, object, &keys, &run)) {
        return false;
    }
    if (reader->steps.steps > 0) {
        run.steps = reader->steps.steps;
        run.step_energy_j = reader->steps.step_energy_j;
    }
    reader->steps = NO_STEPS;
    return add_run(reader, run, report_text(object, "run_id"));
}

static bool read_summary(struct reader *reader, json_t *summary) {
    static const struct keys keys = {"total_energy_j", "total_energy_err_j", "total_duration_s", "", ""};
    for (void *at = json_object_iter(summary); at != NULL; at = json_object_iter_next(summary, at)) {
        struct diff_run run;
        if (!read_figures(reader, json_object_iter_value(at), &keys, &run) ||
            !add_run(reader, run, json_object_iter_key(at))) {
            return false;
        }
    }
    return true;
}

static bool read_phases(struct reader *reader, const json_t *object) {
    const size_t first = reader->runs->count;
    const json_t *phases = json_object_get(object, "phases");
    if (!read_summary(reader, json_object_get(object, "summary"))) {
        return false;
    }
    for (size_t i = first; i < reader->runs->count; i++) {
        for (size_t k = 0; k < json_array_size(phases); k++) {
            if (report_text_is(json_array_get(phases, k), "name", reader->runs->at[i].name)) {
                read_labels(&reader->runs->at[i], json_array_get(phases, k));
            }
        }
    }
    return true;
}

static bool read_object(void *context, json_t *object) {
    struct reader *reader = context;
    static const struct keys keys = {"energy_j", "energy_err_j", "duration_s", "peak_w", ""};
    if (report_number(object, "schema") > 1) {
        return cli_refuse("%s has schema %.0f; a newer joulemark is needed", reader->file.path,
                          report_number(object, "schema"));
    }
    if (report_text_is(object, "type", "session_start")) {
        return end_steps(reader); /* of a run before it that never ended */
    }
    if (report_text_is(object, "type", "session_end")) {
        return read_matcha_end(reader, object);
    }
    if (json_is_object(json_object_get(object, "summary"))) {
        return read_phases(reader, object);
    }
    if (json_object_get(object, "energy_j") == NULL) {
        return cli_refuse("%s, line %zu: no energy_j here; give files that --out or --steps-out wrote",
                          reader->file.path, reader->file.value_line);
    }
    if (json_object_get(object, "step") != NULL) {
        return read_step(reader, object);
    }
    struct diff_run run;
    return read_figures(reader, object, &keys, &run) && add_run(reader, run, report_text(object, "name"));
}

/* A run is known by its file, and by its own name too if the file holds several. */
static void name_runs(const struct reader *reader) {
    const size_t count = reader->runs->count - reader->first_run;
    for (size_t i = 0; i < count; i++) {
        struct diff_run *run = &reader->runs->at[reader->first_run + i];
        char own[128];
        if (jm_copy_text(own, sizeof own, run->name) && own[0] == '\0') {
            snprintf(own, sizeof own, "%zu", i + 1);
        }
        jm_format_text(run->name, sizeof run->name, "%s%s%s", reader->file.path, count > 1 ? ":" : "",
                       count > 1 ? own : "");
        jm_repair_utf8(run->name);
    }
}

bool diff_read(const char *path, struct diff_runs *runs) {
    struct reader reader = {
        .file = {.path = path, .writers = "--out or --steps-out", .take = read_object, .context = &reader},
        .runs = runs,
        .first_run = runs->count,
        .steps = NO_STEPS};
    const bool read = cli_json_file_read(&reader.file) && end_steps(&reader);
    name_runs(&reader);
    return read && (runs->count > reader.first_run ||
                    cli_refuse("%s holds no %s", path,
                               reader.file.may_end_in_a_row ? "step with a figure" : "result and no step"));
}
