#include <time.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/runs.h"
#include "report/fields.h"
#include "report/figure.h"
#include "report/summary.h"
#include "tracking/run.h"

#define LOW_COVERAGE 0.95

enum { ID, STARTED, OWNER, PROJECT, NAME, ENERGY, ERROR, TIME, POWER, CO2, COST, NOTES, COLUMNS };

static const char *const TITLES[COLUMNS] = {"Run", "Started", "Owner",   "Project", "Name", "Energy",
                                            "±",   "Time",    "Average", "CO2",     "Cost", "Notes"};

struct line {
    char cells[COLUMNS][200];
};

typedef JM_ARRAY(struct line) lines;

static void set_figure(char *cell, double value, struct report_figure figure, const char *unit) {
    jm_format_text(cell, sizeof((struct line *)0)->cells[0], "%s%s", isnan(value) ? "" : figure.text,
                   isnan(value) ? "" : unit);
}

static void add_note(struct line *line, bool applies, const char *note) {
    char *notes = line->cells[NOTES];
    const size_t used = strlen(notes);
    if (applies) {
        jm_format_text(notes + used, sizeof line->cells[NOTES] - used, "%s%s", used > 0 ? ", " : "", note);
    }
}

static void set_notes(struct line *line, const json_t *run) {
    const json_t *cluster = json_object_get(run, "cluster");
    const double coverage = report_number(run, "coverage"), exit_code = report_number(run, "exit_code");
    char note[80];
    add_note(line, report_text_is(run, "source", "estimated"), "estimated");
    add_note(line, report_text_is(run, "source", "mixed"), "partly estimated");
    add_note(line, report_is_true(run, "partial"), "partial");
    add_note(line, jm_run_is_shared(run), "shared");
    add_note(line, jm_run_is_phases_only(run), "phases only");
    snprintf(note, sizeof note, "coverage %.0f%%", floor(100 * coverage));
    add_note(line, coverage < LOW_COVERAGE, note);
    snprintf(note, sizeof note, "rank %g/%g", report_number(cluster, "rank"),
             report_number(cluster, "ranks"));
    add_note(line, report_number(cluster, "ranks") > 1, note);
    snprintf(note, sizeof note, "exit %g", exit_code);
    add_note(line, exit_code > 0, note);
    add_note(line, line->cells[NOTES][0] == '\0' && json_array_size(json_object_get(run, "warnings")) > 0,
             "warnings");
}

static bool add_line(void *context, json_t *run) {
    static const struct {
        int column, decimals;
        const char *key, *unit;
    } figures[] = {{ENERGY, 0, "energy_j", " J"},
                   {POWER, 0, "avg_w", " W"},
                   {CO2, 0, "co2_g", " g"},
                   {COST, 2, "cost", ""}};
    static const char *const texts[COLUMNS] = {[OWNER] = "owner", [PROJECT] = "project", [NAME] = "name"};
    struct line line = {0};
    const time_t started = (time_t)report_number(run, "started_at");
    struct tm local = {0};
    localtime_r(&started, &local);
    strftime(line.cells[STARTED], sizeof line.cells[0], "%Y-%m-%d %H:%M", &local);
    jm_copy_text(line.cells[ID], sizeof "01234567", report_text(run, "id"));
    for (int column = OWNER; column <= NAME; column++) {
        jm_copy_text(line.cells[column], sizeof line.cells[0], report_text(run, texts[column]));
        jm_make_printable(line.cells[column]);
    }
    const double share = report_text_is(run, "source", "estimated") ? 1 : report_estimated_share(run);
    for (size_t i = 0; i < JM_COUNT_OF(figures); i++) {
        const double value = report_number(run, figures[i].key);
        set_figure(line.cells[figures[i].column], value, report_estimate(value, figures[i].decimals, share),
                   figures[i].unit);
    }
    const double error_j = report_number(run, "energy_err_j"), duration_s = report_number(run, "duration_s");
    set_figure(line.cells[ERROR], error_j, report_margin(error_j), " J");
    set_figure(line.cells[TIME], duration_s, report_figure(duration_s, 1), " s");
    set_notes(&line, run);
    return jm_array_push((lines *)context, line) || cli_refuse("out of memory");
}

/* A column whose width is 0 is left out. Figures are aligned to the right. */
static void write_line(FILE *out, const struct line *line, const size_t *widths) {
    int owed = 0;
    for (int column = 0; column < COLUMNS; column++) {
        const char *cell = line->cells[column];
        const int padding = (int)(widths[column] - report_width(cell));
        const bool is_figure = column >= ENERGY && column < NOTES;
        if (widths[column] > 0 && cell[0] == '\0') {
            owed += padding + 2;
        } else if (widths[column] > 0) {
            fprintf(out, "%*s%s", owed + (is_figure ? padding : 0), "", cell);
            owed = (is_figure ? 0 : padding) + 2;
        }
    }
    fputc('\n', out);
}

static void write_lines(FILE *out, const lines *all, bool has_one_project) {
    struct line titles = {0};
    size_t widths[COLUMNS] = {0};
    for (int column = 0; column < COLUMNS; column++) {
        jm_copy_text(titles.cells[column], sizeof titles.cells[0], TITLES[column]);
        for (size_t i = 0; i < all->count && !(column == PROJECT && has_one_project); i++) {
            const size_t width = report_width(all->at[i].cells[column]);
            widths[column] = width > widths[column] ? width : widths[column];
        }
        if (widths[column] > 0 && widths[column] < report_width(TITLES[column])) {
            widths[column] = report_width(TITLES[column]);
        }
    }
    write_line(out, &titles, widths);
    for (size_t i = 0; i < all->count; i++) {
        write_line(out, &all->at[i], widths);
    }
}

bool runs_print_table(const struct runs_source *source) {
    lines all = {0};
    struct cli_draft draft;
    bool is_printed = runs_visit(source, add_line, &all) && cli_draft_open(&draft);
    if (is_printed) {
        write_lines(draft.stream, &all, source->query.project != NULL);
        is_printed = cli_draft_print(&draft);
    }
    if (is_printed && all.count < source->count) {
        cli_say("these are the latest %zu of %zu runs; --last N shows more", all.count, source->count);
    }
    jm_array_free(&all);
    return is_printed;
}
