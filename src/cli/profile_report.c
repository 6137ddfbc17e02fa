/* What profile prints and writes. */
#include "cli/profile.h"

#include <unistd.h>

#include "base/units.h"
#include "cli/console.h"
#include "platform/clock.h"
#include "report/comparison.h"
#include "report/fields.h"
#include "report/paragraph.h"

enum column { WINDOW, COOLDOWN, TRIALS, ENERGY, SPREAD, BIAS, BEFORE, AFTER, VERDICT, COLUMNS };

void profile_announce(const struct profile *profile) {
    const struct cli_measurement *measurement = &profile->runner.measurement;
    const double left_s = report_number(profile->reply, "time_left_s");
    char outlook[96] = "searching for the shortest stable setting";
    if (left_s >= 120) {
        snprintf(outlook, sizeof outlook, "about %.0f minutes%s", left_s / 60,
                 left_s >= 900 ? " (--adaptive is quicker)" : "");
    } else if (!isnan(left_s)) {
        snprintf(outlook, sizeof outlook, "about %.0f s", ceil(left_s));
    }
    cli_say("profiling %s (%s s a run) on %s: %s", measurement->name,
            report_figure(report_number(profile->request, "iteration_duration"), 0).text,
            report_hardware(json_object_get(measurement->status, "meters")).text, outlook);
}

/* The library points into the list of trials; for readers, each entry holds its own. */
static bool move_trials_in(json_t *entry, const json_t *trials) {
    const size_t first = (size_t)report_number(entry, "first_trial");
    json_t *own = json_array();
    int failed = 0;
    for (size_t i = 0; i < (size_t)report_number(entry, "trial_count"); i++) {
        failed |= json_array_append(own, json_array_get(trials, first + i));
    }
    json_object_del(entry, "first_trial");
    json_object_del(entry, "trial_count");
    return json_object_set_new(entry, "trials", own) == 0 && !failed;
}

static json_t *reports_with_entries(const struct profile *profile) {
    const json_t *all = json_object_get(profile->reply, "reports");
    json_t *reports = json_array();
    bool stored = true;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *entries = json_object_get(json_array_get(all, i), "entries");
        for (size_t n = 0; n < json_array_size(entries); n++) {
            stored &= move_trials_in(json_array_get(entries, n), json_object_get(profile->request, "trials"));
        }
        stored &= json_array_size(entries) == 0 || json_array_append(reports, json_array_get(all, i)) == 0;
    }
    if (!stored) {
        json_decref(reports);
    }
    return stored ? reports : NULL;
}

static json_t *profile_json(const struct profile *profile, bool is_complete) {
    const struct cli_measurement *measurement = &profile->runner.measurement;
    json_t *texts = json_array(), *codes = json_array(), *code = NULL;
    const char *text = NULL;
    json_object_foreach(profile->warnings, text, code) {
        json_array_append_new(texts, json_string(text));
        json_array_append(codes, code);
    }
    return json_pack("{si ss ss sb sf sf so so so}",                                              //
                     "schema", 1,                                                                 //
                     "name", measurement->name,                                                   //
                     "source", report_text(measurement->status, "source"),                        //
                     "complete", is_complete,                                                     //
                     "iteration_duration", report_number(profile->request, "iteration_duration"), //
                     "elapsed_time", jm_seconds(jm_now_ns() - profile->started_ns),               //
                     "reports", reports_with_entries(profile),                                    //
                     "warnings", texts, "warning_codes", codes);
}

/* NULL where the report has none under that key. */
static const json_t *entry_named(const json_t *report, const char *key) {
    const json_t *index = json_object_get(report, key);
    return json_is_integer(index)
               ? json_array_get(json_object_get(report, "entries"), (size_t)json_integer_value(index))
               : NULL;
}

static struct report_line energy_text(const json_t *entry, bool is_estimate) {
    const double joules = report_number(entry, "energy_mean");
    const struct report_unit unit = report_unit_for(joules);
    const double value = joules * unit.factor;
    struct report_line line = {"n/a"};
    if (!isnan(joules)) {
        const int decimals = (value < 1000) + (value < 100) + (value < 10);
        snprintf(line.text, sizeof line.text, "%s%s %sJ", is_estimate ? "~" : "",
                 (is_estimate ? report_estimate(value, 0, 1) : report_figure(value, decimals)).text,
                 unit.prefix);
    }
    return line;
}

static void fill_row(const struct table *table, size_t row, const json_t *report, bool is_estimate) {
    const json_t *entry = json_array_get(json_object_get(report, "entries"), row - 1);
    const size_t trials = json_array_size(json_object_get(entry, "trials"));
    const double spread = report_number(entry, "relative_std"), bias = report_number(entry, "bias");
    const double before_c = report_number(entry, "avg_temperature_before");
    const double after_c = report_number(entry, "avg_temperature_after");
    table_set(table, row, WINDOW, "%g s", report_number(entry, "measurement_duration"));
    table_set(table, row, COOLDOWN, "%g s", report_number(entry, "cooldown_duration"));
    table_set(table, row, TRIALS, "%zu", trials);
    table_set(table, row, ENERGY, "%s", energy_text(entry, is_estimate).text);
    if (trials > 1 && !isnan(spread)) {
        table_set(table, row, SPREAD, "%.2f%%", 100 * spread);
    }
    if (!isnan(bias)) {
        table_set(table, row, BIAS, entry == entry_named(report, "reference") ? "reference" : "%+.2f%%",
                  100 * bias);
    }
    if (!isnan(before_c + after_c)) {
        table_set(table, row, BEFORE, "%.1f °C", before_c);
        table_set(table, row, AFTER, "%.1f °C", after_c);
    }
    const char *verdict =
        report_text_is(entry, "verdict", "too_few") ? "too few" : report_text(entry, "verdict");
    table_set(table, row, VERDICT, "%s", is_estimate ? "estimated" : verdict)->style =
        report_text_is(entry, "verdict", "stable") ? TABLE_GREEN : NULL;
}

static void write_outcome(FILE *out, const json_t *document, const json_t *report) {
    const json_t *best = entry_named(report, "best");
    char text[1200] = "No setting was stable: try longer --durations, more --trials or a wider --threshold.";
    if (best != NULL) {
        snprintf(text, sizeof text, "Shortest stable%s: %g s after a cooldown of %g s, at %s a run.",
                 report_is_true(document, "complete") ? "" : " so far",
                 report_number(best, "measurement_duration"), report_number(best, "cooldown_duration"),
                 energy_text(best, false).text);
    } else if (!report_text_is(document, "source", "measured")) {
        snprintf(text, sizeof text, "An estimate does not change with temperature, so no setting is judged.");
    } else if (!report_is_true(document, "complete")) {
        snprintf(text, sizeof text, "No setting had proved stable when the profile stopped.");
    }
    report_paragraph(out, "", 0, cli_text_width(), text);
}

static bool write_report(FILE *out, const json_t *document, const json_t *report, bool in_colour) {
    static const char *const titles[] = {"Window", "Cooldown", "Trials", "Energy/run", "Std dev",
                                         "Bias",   "Before",   "After",  "Verdict"};
    struct table table = {json_array_size(json_object_get(report, "entries")) + 1, COLUMNS, NULL};
    if ((table.cells = calloc(table.rows * table.columns, sizeof *table.cells)) == NULL) {
        return cli_refuse("out of memory");
    }
    for (size_t column = 0; column < COLUMNS; column++) {
        table_set(&table, 0, column, "%s", titles[column]);
    }
    for (size_t row = 1; row < table.rows; row++) {
        fill_row(&table, row, report, !report_text_is(document, "source", "measured"));
    }
    fprintf(out, "\n%s\n",
            report_text_is(report, "method", "adaptive")            ? "Adaptive search"
            : report_text_is(report, "method", "cooldown_duration") ? "Sweep of the cooldown"
                                                                    : "Sweep of the window");
    table_write_text(out, &table, cli_table_width(), in_colour);
    write_outcome(out, document, report);
    free(table.cells);
    return true;
}

static bool publish(const struct profile *profile, const json_t *document) {
    const json_t *reports = json_object_get(document, "reports");
    const int stream = profile->runner.stdout_is_data ? STDERR_FILENO : STDOUT_FILENO;
    struct cli_draft draft;
    bool ok = cli_draft_open(&draft);
    if (ok) {
        for (size_t i = 0; i < json_array_size(reports); i++) {
            ok &= write_report(draft.stream, document, json_array_get(reports, i), cli_wants_colour(stream));
        }
        ok &= cli_draft_show(&draft, stream);
    }
    cli_warn(document, profile->runner.measurement.status);
    return cli_outputs_write(&profile->runner.measurement.outputs, document) && ok;
}

bool profile_report(struct profile *profile, bool is_complete) {
    if (!profile_keep_warnings(profile, profile->reply)) {
        return false;
    }
    json_t *document = profile_json(profile, is_complete);
    if (document == NULL) {
        return cli_refuse("out of memory");
    }
    const bool ok = json_array_size(json_object_get(document, "reports")) == 0 || publish(profile, document);
    json_decref(document);
    return ok;
}
