/* The body of a project's report. Its length does not grow with the number of runs. */
#include "paper/sections.h"
#include "report/fields.h"
#include "stats/quantile.h"

struct typical {
    struct jm_spread energy;
    double err_j, duration_s; /* medians */
};

/* Of the runs of one name that have an energy. `scratch` has room for three numbers for each run. */
static struct typical typical_of(const struct digest *digest, const struct digest_group *name,
                                 double *scratch) {
    double *energies_j = scratch, *errs_j = scratch + digest->points.count;
    double *durations_s = errs_j + digest->points.count;
    size_t count = 0, with_err = 0;
    for (size_t i = 0; i < digest->points.count; i++) {
        const struct digest_point *point = &digest->points.at[i];
        if (point->name == name->number && !isnan(point->energy_j)) {
            errs_j[with_err] = point->err_j;
            with_err += !isnan(point->err_j);
            durations_s[count] = point->duration_s;
            energies_j[count++] = point->energy_j;
        }
    }
    return (struct typical){jm_spread_of(energies_j, count), jm_spread_of(errs_j, with_err).median,
                            jm_spread_of(durations_s, count).median};
}

static void chart_names(struct paper_document *document, const struct digest *digest, double *scratch) {
    const struct digest_groups *names = &digest->names;
    const char *caption =
        paper_text(document,
                   "Median energy of a run, for each name%s. Whiskers show the median error of one run. The "
                   "line under a bar "
                   "spans the middle half of that name's runs.",
                   names->all.count > PAPER_MOST_BARS ? " among those with the largest totals" : "");
    paper_add(document,
              (struct paper_block){.kind = PAPER_BARS, .text = caption, .y_title = "Energy of a run"});
    for (size_t i = 0; i < names->all.count && i < PAPER_MOST_BARS && !isnan(names->all.at[i].energy_j);
         i++) {
        const struct digest_group *name = &names->all.at[i];
        const struct typical typical = typical_of(digest, name, scratch);
        const double share = digest_group_share(name);
        struct paper_mark mark = paper_mark_of(typical.energy.median, typical.err_j, share);
        mark.q1 = typical.energy.q1;
        mark.q3 = typical.energy.q3;
        mark.label = paper_text(document, "%s", name->name);
        mark.figure = paper_text(document, "%s", amount_energy(mark.value, typical.err_j, share).text);
        paper_add_mark(document, mark);
    }
}

static void add_names(struct paper_document *document, const struct digest *digest, double *scratch) {
    const struct digest_groups *names = &digest->names;
    paper_say(document, PAPER_HEADING, "Energy by name");
    if (!isnan(names->all.at[0].energy_j)) {
        chart_names(document, digest, scratch);
    }
    paper_table(document, "lrrrrr", "Name|Runs|Median energy|Spread|Median time|Total energy");
    for (size_t i = 0; i < names->all.count && i < PAPER_MOST_ROWS; i++) {
        const struct digest_group *name = &names->all.at[i];
        const struct typical typical = typical_of(digest, name, scratch);
        const double share = digest_group_share(name);
        paper_cell(document, "%s", name->name);
        paper_amount(document, amount_count(name->count, NULL));
        paper_amount(document, amount_energy(typical.energy.median, NAN, share));
        paper_amount(document, amount_spread(name->count > 1 ? typical.energy.spread : NAN));
        paper_amount(document, amount_time(typical.duration_s));
        paper_amount(document, amount_energy(name->energy_j, digest_group_err_j(name), share));
    }
    paper_note_rest(document, names, PAPER_MOST_ROWS, "name");
    if (names->all.count < digest->points.count) {
        paper_say(document, PAPER_NOTE, "Spread is the interquartile range over the median.%s",
                  digest->parts[0].runs > 0 && digest->parts[1].runs > 0
                      ? " A name's runs that hold an estimate have a row of their own."
                      : "");
    }
}

/* One point for the measured runs of a stretch, and one for the others. */
static void mark_stretch(struct paper_document *document, const struct digest *digest, size_t first,
                         size_t end, double *scratch) {
    for (int is_estimate = 0; is_estimate < 2; is_estimate++) {
        size_t count = 0;
        double low = NAN, high = NAN;
        for (const struct digest_point *point = digest->points.at + first; point < digest->points.at + end;
             point++) {
            if ((point->share > 0) == is_estimate && !isnan(point->energy_j)) {
                scratch[count++] = point->energy_j;
                low = fmin(low, point->energy_j - fmax(point->err_j, 0));
                high = fmax(high, point->energy_j + fmax(point->err_j, 0));
            }
        }
        if (count > 0) {
            paper_add_mark(document, (struct paper_mark){.x = (double)(first + end + 1) / 2,
                                                         .value = jm_spread_of(scratch, count).median,
                                                         .low = low,
                                                         .high = high,
                                                         .is_estimate = is_estimate});
        }
    }
}

static void chart_history(struct paper_document *document, const struct digest *digest, double *scratch) {
    const size_t count = digest->points.count, stride = (count + PAPER_MOST_POINTS - 1) / PAPER_MOST_POINTS;
    const char *caption =
        stride == 1
            ? "Energy of each run, with its error."
            : paper_text(document,
                         "Energy of a run. Each point is the median of %s in a row, and its whiskers span "
                         "them all, with their errors.",
                         amount_count((double)stride, "run").text);
    paper_add(document, (struct paper_block){.kind = PAPER_SERIES,
                                             .text = caption,
                                             .x_title = "Run, in order of starting",
                                             .y_title = "Energy"});
    for (size_t first = 0; first < count; first += stride) {
        mark_stretch(document, digest, first, first + stride < count ? first + stride : count, scratch);
    }
}

static const char *notes_on(struct paper_document *document, const json_t *run) {
    const double coverage = report_number(run, "coverage");
    const bool is_thin = coverage < DIGEST_LEAST_COVERAGE;
    const char *notes =
        paper_text(document, "%s%s%s%s%s", report_is_true(run, "partial") ? ", partial" : "",
                   json_number_value(json_object_get(run, "exit_code")) != 0 ? ", failed" : "",
                   json_array_size(json_object_get(run, "warnings")) > 0 ? ", warned" : "",
                   is_thin ? ", coverage " : "", is_thin ? amount_percent(coverage).text : "");
    return notes + strspn(notes, ", ");
}

static void add_runs(struct paper_document *document, const struct digest *digest, double *scratch) {
    const size_t count = digest->points.count, listed = json_array_size(digest->latest);
    paper_say(document, PAPER_HEADING, "Runs");
    if (count > 1 && digest->empty_runs < (double)count) {
        chart_history(document, digest, scratch);
    }
    if (listed < count) {
        paper_say(document, PAPER_PARAGRAPH, "The latest %zu of %s; “joulemark runs --csv” exports them all.",
                  listed, amount_count((double)count, "run").text);
    }
    paper_table(document, "rllrrrl", "Run|Started (UTC)|Name|Energy|Time|Power|Notes");
    for (size_t i = 0; i < listed; i++) {
        const json_t *run = json_array_get(digest->latest, i);
        const struct digest_point *point = &digest->points.at[count - listed + i];
        paper_amount(document, amount_count((double)(count - listed + i + 1), NULL));
        paper_amount(document, amount_date(report_number(run, "started_at")));
        paper_cell(document, "%s", report_text(run, "name"));
        paper_amount(document, amount_energy(point->energy_j, point->err_j, point->share));
        paper_amount(document, amount_time(point->duration_s));
        paper_amount(document, amount_power(point->energy_j / point->duration_s, point->share));
        paper_add_cell(document, notes_on(document, run));
    }
}

void paper_project_body(struct paper_document *document, const struct digest *digest) {
    double *scratch = calloc(3 * digest->points.count, sizeof *scratch);
    if (scratch == NULL) {
        document->is_incomplete = true;
        return;
    }
    add_names(document, digest, scratch);
    paper_phases(document, digest,
                 digest->points.count == 1 ? json_object_get(json_array_get(digest->latest, 0), "summary")
                                           : NULL);
    paper_devices(document, digest);
    add_runs(document, digest, scratch);
    free(scratch);
}
