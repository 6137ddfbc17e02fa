#include <stdarg.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/calibrate.h"
#include "cli/console.h"
#include "report/fields.h"
#include "report/figure.h"

#define HOUR_S 3600.0
#define COARSE_SHARE 0.05
#define FEW_STEPS 10
#define LOW_SHARE 0.02
#define SPIKE_FACTOR 10
/* No ordinary socket gives more, so a load that is switched on for one row is no spike. */
#define SPIKE_FLOOR_W 4000.0

static void warn(json_t *report, const char *code, const char *format, ...) JM_PRINTF(3, 4);

static void warn(json_t *report, const char *code, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_array_append_new(json_object_get(report, "warnings"), json_string(jm_make_printable(text)));
    json_array_append_new(json_object_get(report, "warning_codes"), json_string(code));
}

/* json_real() refuses what is not finite. */
static void set_number(json_t *report, const char *key, double value) {
    json_object_set_new(report, key, isfinite(value) ? json_real(value) : json_null());
}

static void fill(json_t *report, const struct wall_energy *wall, const struct wall_log *log, json_t *result) {
    const double meter_wh = report_number(result, "energy_j") / HOUR_S,
                 meter_err_wh = report_number(result, "energy_err_j") / HOUR_S;
    const double share = meter_wh / wall->wh;
    const bool spans_log = result == NULL && log != NULL;
    const double duration_s =
        spans_log ? wall_last_s(log) - wall_first_s(log) : report_number(result, "duration_s");
    set_number(report, "started_at",
               spans_log && log->is_dated ? wall_first_s(log) : report_number(result, "started_at"));
    set_number(report, "duration_s", duration_s);
    set_number(report, "wall_wh", wall->wh);
    set_number(report, "wall_err_wh", wall->err_wh);
    set_number(report, "meter_wh", meter_wh);
    set_number(report, "meter_err_wh", meter_err_wh);
    set_number(report, "share", share);
    set_number(report, "share_err", hypot(meter_err_wh, share * wall->err_wh) / wall->wh);
    set_number(report, "unseen_w", (wall->wh - meter_wh) * HOUR_S / duration_s);
    json_object_set_new(report, "partial", json_boolean(report_is_true(result, "partial")));
    json_object_set_new(report, "rows", log != NULL ? json_integer((json_int_t)log->row_count) : json_null());
    set_number(report, "step_s", log != NULL ? log->step_s : NAN);
    json_object_set(report, "result", result != NULL ? result : json_null());
}

static void warn_of_share(json_t *report, const struct wall_log *log) {
    const double share = report_number(report, "share"), duration_s = report_number(report, "duration_s");
    const double coarseness = report_number(report, "wall_err_wh") / report_number(report, "wall_wh");
    if (report_is_true(report, "partial")) {
        warn(report, "partial", "some device or stretch went unmeasured, so the share is only a lower bound");
    }
    if (coarseness > COARSE_SHARE) {
        warn(report, "wall_coarse",
             "the wall figure is coarse: its digits and spacing leave %.0f%% open; measure for longer",
             100 * coarseness);
    } else if (log != NULL && duration_s < FEW_STEPS * log->step_s) {
        warn(report, "wall_coarse",
             "the wall figure is coarse: the run spans only %.1f of the log's steps; measure for longer",
             duration_s / log->step_s);
    }
    if (share - report_number(report, "share_err") > 1 || share < LOW_SHARE) {
        warn(report, "share_implausible",
             "our meters saw %s the wall meter; check its unit and its clock, and that it feeds all of this "
             "machine and nothing else",
             share > 1 ? "more than" : "almost none of the energy at");
    }
}

/* Such as 65535, which some plugs log for a failed reading. */
static void warn_of_spike(json_t *report, const struct wall_log *log) {
    const double from_s = report_number(report, "started_at"),
                 to_s = from_s + report_number(report, "duration_s");
    const bool is_power = log->rows == WALL_SAMPLED || log->rows == WALL_HELD;
    for (size_t i = 1; is_power && i + 1 < log->points.count; i++) {
        const struct wall_point *before = &log->points.at[i - 1], *point = before + 1, *after = point + 1;
        const bool is_outside = after->at_s <= from_s || before->at_s >= to_s;
        if (!is_outside && point->value > SPIKE_FLOOR_W &&
            point->value > SPIKE_FACTOR * fmax(before->value, after->value)) {
            warn(report, "wall_spike",
                 "the log: line %zu reads %.0f W, over %d times the rows beside it, and was counted; remove "
                 "it if the meter glitched",
                 point->line, point->value, SPIKE_FACTOR);
            return;
        }
    }
}

static void print_energy(FILE *out, const char *label, double wh, double err_wh, double duration_s) {
    fprintf(out, "%-8s%s Wh +/- %s, %s W on average\n", label, report_figure(wh, 3).text,
            report_margin(err_wh).text, report_figure(wh * HOUR_S / duration_s, 1).text);
}

static void print_log(FILE *out, const struct wall_log *log) {
    static const char *const meanings[] = {"",
                                           "joined by straight lines",
                                           "each held until the next",
                                           "a running total",
                                           "a running total that resets",
                                           "each the energy since the last"};
    fprintf(out, "Log     %zu rows of %s, %s, usually %s s apart\n", log->row_count,
            report_printable(log->source).text, meanings[log->rows], report_figure(log->step_s, 1).text);
}

static void print_share(FILE *out, const json_t *report) {
    const json_t *devices = json_object_get(json_object_get(report, "result"), "devices");
    const char *name = NULL;
    const json_t *joules = NULL;
    print_energy(out, "Meters", report_number(report, "meter_wh"), report_number(report, "meter_err_wh"),
                 report_number(report, "duration_s"));
    json_object_foreach((json_t *)devices, name, joules) {
        fprintf(out, "          %s Wh  %s\n", report_figure(report_number_of(joules) / HOUR_S, 3).text,
                report_printable(name).text);
    }
    fprintf(out, "Share   %s%.1f%% of the wall's energy, +/- %s points",
            report_is_true(report, "partial") ? "at least " : "", 100 * report_number(report, "share"),
            report_margin(100 * report_number(report, "share_err")).text);
    if (report_number(report, "unseen_w") > 0) {
        fprintf(out, "; our meters did not see %s W",
                report_figure(report_number(report, "unseen_w"), 1).text);
    }
    fputc('\n', out);
}

static bool print(const json_t *report, const struct wall_log *log, bool stdout_is_taken) {
    const double started_at = report_number(report, "started_at"),
                 duration_s = report_number(report, "duration_s");
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return false;
    }
    if (log != NULL) {
        print_log(draft.stream, log);
    }
    fprintf(draft.stream, "Span    %s s, %s%s\n", report_figure(duration_s, 1).text,
            isnan(started_at) ? "with no date" : "from ",
            isnan(started_at) ? "" : calibrate_time(started_at).text);
    print_energy(draft.stream, "Wall", report_number(report, "wall_wh"), report_number(report, "wall_err_wh"),
                 duration_s);
    if (isfinite(report_number(report, "share"))) {
        print_share(draft.stream, report);
    }
    if (!stdout_is_taken) {
        return cli_draft_print(&draft);
    }
    if (cli_draft_close(&draft)) {
        cli_write(STDERR_FILENO, draft.text, draft.length);
    }
    free(draft.text);
    return true;
}

bool calibrate_report(const struct cli_outputs *outputs, const struct wall_energy *wall,
                      const struct wall_log *log, json_t *result) {
    if (result != NULL && !(wall->wh > 0)) {
        return cli_refuse(
            "the wall meter saw no energy during the run; check that it feeds this machine, and its clock");
    }
    json_t *report = json_pack("{si s[] s[]}", "schema", 1, "warnings", "warning_codes");
    if (report == NULL) {
        return cli_refuse("out of memory");
    }
    fill(report, wall, log, result);
    for (size_t i = 0; log != NULL && i < log->note_count; i++) {
        warn(report, "wall_log", "the log: %s", log->notes[i]);
    }
    if (log != NULL) {
        warn_of_spike(report, log);
    }
    if (result != NULL) {
        warn_of_share(report, log);
    }
    cli_warn(report, NULL);
    const bool printed = print(report, log, outputs->json || cli_outfile_is_stdout(&outputs->out));
    const bool written = cli_outputs_write(outputs, report);
    json_decref(report);
    return printed && written;
}
