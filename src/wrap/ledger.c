#include "wrap/ledger.h"

#include <inttypes.h>
#include <math.h>

#include "report/chart.h"
#include "report/figure.h"

static void rank(struct wrap_ledger *ledger, const struct wrap_row *row) {
    const double step_j = wrap_row_step_j(row);
    size_t place = ledger->top_count;
    while (place > 0 && ledger->top[place - 1].step_j < step_j) {
        place--;
    }
    if (place == WRAP_RANKED) {
        return;
    }
    ledger->top_count += ledger->top_count < WRAP_RANKED;
    memmove(ledger->top + place + 1, ledger->top + place,
            (ledger->top_count - place - 1) * sizeof *ledger->top);
    ledger->top[place] =
        (struct wrap_ranked){.step = row->step,
                             .steps = row->steps,
                             .step_j = step_j,
                             .step_s = row->figures->duration_s * row->share / (double)row->steps,
                             .average_w = wrap_average_w(row->figures)};
}

static void merge_bins(struct wrap_ledger *ledger) {
    for (size_t i = 0; i < WRAP_BINS / 2; i++) {
        ledger->bins[i].steps = ledger->bins[2 * i].steps + ledger->bins[2 * i + 1].steps;
        ledger->bins[i].energy_j = ledger->bins[2 * i].energy_j + ledger->bins[2 * i + 1].energy_j;
    }
    memset(ledger->bins + WRAP_BINS / 2, 0, sizeof ledger->bins / 2);
    ledger->rows_per_bin *= 2;
}

void wrap_ledger_add(struct wrap_ledger *ledger, const struct wrap_row *row) {
    if (row->figures == NULL) {
        return;
    }
    if (ledger->rows == 0) {
        ledger->rows_per_bin = 1;
        ledger->first_step = ledger->last_step = row->step - row->steps;
    }
    ledger->renumbered |= row->step != ledger->last_step + row->steps;
    ledger->last_step = row->step;
    if (ledger->rows == WRAP_BINS * ledger->rows_per_bin) {
        merge_bins(ledger);
    }
    const size_t bin = (size_t)(ledger->rows++ / ledger->rows_per_bin);
    const double energy_j = row->figures->energy_j * row->share;
    ledger->bins[bin].steps += (double)row->steps;
    ledger->bins[bin].energy_j += energy_j;
    ledger->steps += (double)row->steps;
    ledger->energy_j += energy_j;
    ledger->estimated_j += row->figures->estimated_j * row->share;
    ledger->other_j += row->figures->other_j * row->share;
    ledger->estimated |= strcmp(row->figures->source, "measured") != 0;
    rank(ledger, row);
}

static struct report_figure figure(const struct wrap_ledger *ledger, double value, int decimals) {
    return report_estimate(value, decimals,
                           ledger->energy_j > 0 ? ledger->estimated_j / ledger->energy_j : 0);
}

void wrap_ledger_print(FILE *out, const struct wrap_ledger *ledger) {
    if (ledger->rows == 0) {
        return;
    }
    const char *label = ledger->estimated ? " (estimated)" : "";
    fprintf(out, "joulemark: %.0f step%s, %s J each on average%s", ledger->steps,
            ledger->steps == 1 ? "" : "s", figure(ledger, ledger->energy_j / ledger->steps, 1).text, label);
    if (ledger->other_j > 0) {
        fprintf(out, "; validation and checkpoints used %s J more", figure(ledger, ledger->other_j, 1).text);
    }
    fputs(ledger->top_count > 1 ? ". The most energy went to:\n" : ".\n", out);
    for (size_t i = 0; i < ledger->top_count && ledger->top_count > 1; i++) {
        const struct wrap_ranked *ranked = &ledger->top[i];
        fprintf(out, "joulemark:   step %-8" PRId64 " %8s J%s in %s s at %s W", ranked->step,
                figure(ledger, ranked->step_j, 1).text, label, report_figure(ranked->step_s, 1).text,
                figure(ledger, ranked->average_w, 0).text);
        if (ranked->steps > 1) {
            fprintf(out, " (mean of the %" PRId64 " steps up to it)", ranked->steps);
        }
        fputc('\n', out);
    }
}

void wrap_ledger_plot(FILE *out, const struct wrap_ledger *ledger, const char *name) {
    double edges[WRAP_BINS + 1] = {ledger->renumbered ? 0.5 : (double)ledger->first_step + 0.5};
    double values[WRAP_BINS] = {NAN};
    size_t count = 0;
    for (; count < WRAP_BINS && ledger->bins[count].steps > 0; count++) {
        edges[count + 1] = edges[count] + ledger->bins[count].steps;
        values[count] = ledger->bins[count].energy_j / ledger->bins[count].steps;
    }
    char subtitle[128] = "No step was measured";
    if (count > 0) {
        snprintf(subtitle, sizeof subtitle, "%.0f steps, %s J each on average%s", ledger->steps,
                 figure(ledger, ledger->energy_j / ledger->steps, 1).text,
                 ledger->estimated ? " (estimated)" : "");
    } else {
        edges[1] = edges[0] + 1;
    }
    const struct chart_series series = {
        .name = "Energy per step", .values = values, .estimated = ledger->estimated};
    chart_write_svg(out, &(struct chart){.title = name,
                                         .subtitle = subtitle,
                                         .x_label = ledger->renumbered ? "Steps measured" : "Step",
                                         .y_label = "Energy per step (J)",
                                         .edges = edges,
                                         .bin_count = count > 0 ? count : 1,
                                         .series = &series,
                                         .series_count = 1,
                                         .whole_x = true,
                                         .rule_name = count > 0 ? "Mean" : NULL,
                                         .rule_y = count > 0 ? ledger->energy_j / ledger->steps : 0});
}
