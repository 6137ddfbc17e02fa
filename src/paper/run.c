/* The body of one run's report. */
#include "paper/sections.h"
#include "report/fields.h"

#define LARGEST_STEP 1e15

static void add_fact(struct paper_document *document, const char *label, struct amount amount) {
    if (amount.text[0] != '\0') {
        paper_add_cell(document, label);
        paper_amount(document, amount);
    }
}

static void add_number(struct paper_document *document, const char *label, const json_t *object,
                       const char *key, const char *unit) {
    const double value = report_number(object, key);
    if (!isnan(value)) {
        paper_add_cell(document, label);
        paper_cell(document, "%.10g%s", value, unit);
    }
}

static void add_figures(struct paper_document *document, const json_t *run) {
    const double share = digest_share_of(run);
    paper_add(document, (struct paper_block){.kind = PAPER_FACTS});
    if (share > 0 && share < 1) {
        add_fact(document, "Both together",
                 amount_energy(report_number(run, "energy_j"), report_number(run, "energy_err_j"), share));
    }
    add_fact(document, "Average power", amount_power(report_number(run, "avg_w"), share));
    add_fact(document, "Peak power", amount_power(report_number(run, "peak_w"), share));
    add_number(document, "Units of work", run, "units", "");
    add_fact(document, "Energy per unit", amount_energy(report_number(run, "energy_per_unit_j"), NAN, share));
    add_number(document, "Power limit", run, "limit_pct", "%");
    add_number(document, "Clock locked at", run, "locked_mhz", " MHz");
    add_number(document, "Exit status", run, "exit_code", "");
    paper_add_cell(document, "Run id");
    paper_cell(document, "%s", report_text(run, "id"));
}

static void add_health(struct paper_document *document, const json_t *health) {
    if (json_object_size(health) == 0) {
        return;
    }
    paper_say(document, PAPER_HEADING, "GPU health");
    paper_add(document, (struct paper_block){.kind = PAPER_FACTS});
    add_number(document, "Mean clock", health, "clock_mhz", " MHz");
    add_number(document, "Busy", health, "busy_pct", "% of the time");
    add_number(document, "Memory busy", health, "mem_busy_pct", "% of the time");
    const json_t *reasons = json_object_get(health, "throttle_reasons");
    const char *why = "% of the time";
    for (size_t i = 0; i < json_array_size(reasons) && i < PAPER_MOST_BARS; i++) {
        why = paper_text(document, "%s%s %s", why, i == 0 ? ":" : ",",
                         report_text_of(json_array_get(reasons, i)));
    }
    add_number(document, "Throttled", health, "throttled_pct", why);
    add_number(document, "Temperature at start", health, "temp_start_c", " °C");
    add_number(document, "Highest temperature", health, "temp_max_c", " °C");
    add_number(document, "Power limit", health, "power_limit_w", " W");
}

/* Neighbouring rows merge, so that the chart stays readable. */
static void chart_steps(struct paper_document *document, const json_t *rows, double share) {
    const size_t count = json_array_size(rows), stride = (count + PAPER_MOST_POINTS - 1) / PAPER_MOST_POINTS;
    bool has_chart = false;
    for (size_t first = 0; first < count; first += stride) {
        double step = NAN, steps = 0, energy_j = 0, err_j = 0;
        for (size_t i = first; i < first + stride && i < count; i++) {
            const json_t *row = json_array_get(rows, i);
            if (report_number(row, "steps") > 0 && !isnan(report_number(row, "energy_per_step_j"))) {
                step = report_number(row, "step");
                steps += report_number(row, "steps");
                energy_j += report_number(row, "steps") * report_number(row, "energy_per_step_j");
                err_j += report_number(row, "energy_err_j");
            }
        }
        if (!(fabs(step) < LARGEST_STEP) || !isfinite(energy_j / steps)) {
            continue;
        }
        if (!has_chart) {
            paper_add(document, (struct paper_block){
                                    .kind = PAPER_SERIES,
                                    .text = "Mean energy of a step since the point before, with its error.",
                                    .x_title = "Step",
                                    .y_title = "Energy of a step"});
            has_chart = true;
        }
        struct paper_mark mark = paper_mark_of(energy_j / steps, err_j / steps, share);
        mark.x = step;
        paper_add_mark(document, mark);
    }
}

static void add_steps(struct paper_document *document, const json_t *run) {
    const json_t *steps = json_object_get(run, "steps");
    if (!(report_number(steps, "count") > 0)) {
        return;
    }
    const double share = digest_share_of(run), other_j = report_number(steps, "other_j");
    paper_say(document, PAPER_HEADING, "Steps");
    chart_steps(document, json_object_get(steps, "rows"), share);
    paper_add(document, (struct paper_block){.kind = PAPER_FACTS});
    add_fact(document, "Steps measured", amount_count(report_number(steps, "count"), NULL));
    add_fact(document, "Their energy", amount_energy(report_number(steps, "energy_j"), NAN, share));
    add_fact(document, "Mean of a step",
             amount_energy(report_number(steps, "energy_per_step_j"), NAN, share));
    add_fact(document, "Validation, saving", amount_energy(other_j > 0 ? other_j : NAN, NAN, share));
}

static void add_uncounted(struct paper_document *document, json_t *meters) {
    if (json_object_size(meters) == 0) {
        return;
    }
    paper_table(document, "lr", "Measured too, but outside the total|Energy");
    const char *name;
    json_t *energy;
    size_t rows = 0;
    json_object_foreach(meters, name, energy) {
        if (rows++ < PAPER_MOST_ROWS) {
            paper_cell(document, "%s", name);
            paper_amount(document, amount_energy(report_number_of(energy), NAN, 0));
        }
    }
}

void paper_run_body(struct paper_document *document, const struct digest *digest, const json_t *run) {
    add_figures(document, run);
    paper_phases(document, digest, json_object_get(run, "summary"));
    add_steps(document, run);
    paper_devices(document, digest);
    add_uncounted(document, json_object_get(run, "uncounted"));
    add_health(document, json_object_get(run, "gpu"));
}
