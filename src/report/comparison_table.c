/* One block of a comparison as a table, with a row for each command. */
#include "report/comparison.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "compare/decimal.h"
#include "report/fields.h"

static const struct figure_column {
    const char *title, *key, *unit;
    bool is_per_unit, is_energy;
    bool is_for_estimates; /* shown only in place of a verdict */
} FIGURES[] = {
    {"energy", "energy_j", "J", false, true, false},
    {"time", "duration_s", "s", false, false, false},
    {"CPU time", "cpu_time_s", "s", false, false, true},
    {"power", "avg_w", "W", false, true, false},
    {"energy × time", "edp_js", "J·s", false, true, false},
    {"above idle", "above_idle_j", "J", false, true, false},
    {"energy/unit", "energy_per_unit_j", "J", true, true, false},
    {"time/unit", "duration_per_unit_s", "s", true, false, false},
    {"above idle/unit", "above_idle_per_unit_j", "J", true, true, false},
};

enum {
    NAME,
    RUNS,
    FIRST_FIGURE,
    CLOCK = FIRST_FIGURE + JM_COUNT_OF(FIGURES),
    LOCK,
    LIMIT,
    THROTTLED,
    HOTTEST,
    ENERGY_CHANGE,
    INTERVAL,
    ENERGY_P,
    TIME_CHANGE,
    ABOVE_IDLE_CHANGE,
    COLUMNS
};

struct report_unit report_unit_for(double value) {
    static const struct report_unit units[] = {{1, ""}, {1e3, "m"}, {1e6, "µ"}, {1e9, "n"}};
    size_t i = 0;
    while (value != 0 && i + 1 < JM_COUNT_OF(units) && fabs(value) * units[i].factor < 1) {
        i++;
    }
    return units[i];
}

/* One unit serves the whole column. */
static void fill_figures(const struct table *table, const json_t *commands, size_t column) {
    const struct figure_column *kind = &FIGURES[column - FIRST_FIGURE];
    double largest = 0;
    bool is_estimated = false;
    for (size_t i = 0; i < json_array_size(commands); i++) {
        const json_t *command = json_array_get(commands, i);
        largest = fmax(largest, fabs(report_number(json_object_get(command, kind->key), "median")));
        is_estimated |= report_is_true(command, "estimated");
    }
    const struct report_unit unit = report_unit_for(largest);
    const bool is_rough = is_estimated && kind->is_energy;
    table_set(table, 0, column, "%s%s", is_rough ? "estimated " : "", kind->title)->starts_group =
        kind->is_per_unit && !kind[-1].is_per_unit;
    for (size_t i = 0; (is_estimated || !kind->is_for_estimates) && i < json_array_size(commands); i++) {
        const json_t *command = json_array_get(commands, i), *figure = json_object_get(command, kind->key);
        if (!json_is_object(figure)) {
            continue;
        }
        struct table_cell *cell =
            table_set(table, i + 1, column, "%s %s%s",
                      report_estimate(report_number(figure, "median") * unit.factor, 0, is_rough).text,
                      unit.prefix, kind->unit);
        const double spread_pct = 100 * report_number(figure, "spread");
        if (json_array_size(json_object_get(command, "runs")) > 1 && !isnan(spread_pct)) {
            jm_format_text(cell->aside, sizeof cell->aside, "(%s%%)",
                           jm_decimal(spread_pct, spread_pct < 9.95).text);
        }
    }
}

static void set_reading(const struct table *table, size_t row, size_t column, double value,
                        const char *unit) {
    if (!isnan(value)) {
        table_set(table, row, column, "%.0f%s", value, unit);
    }
}

static void fill_card(const struct table *table, size_t row, const json_t *block, const json_t *gpu) {
    set_reading(table, row, CLOCK, report_number(gpu, "clock_pct"), "%");
    set_reading(table, row, LOCK, report_number(block, "locked_mhz"), " MHz");
    if (!isnan(report_number(block, "limit_pct"))) {
        set_reading(table, row, LIMIT, report_number(gpu, "power_limit_w"), " W");
    }
    set_reading(table, row, THROTTLED, report_number(gpu, "throttled_pct"), "%");
    set_reading(table, row, HOTTEST, report_number(gpu, "temp_max_c"), " °C");
}

static struct report_figure signed_percent(double pct) {
    struct report_figure figure;
    jm_format_text(figure.text, sizeof figure.text, "%s%s%%", pct > 0 ? "+" : "", jm_percent_text(pct).text);
    return figure;
}

static void set_change(const struct table *table, size_t row, size_t column, double pct, double p) {
    if (!isnan(pct)) {
        struct table_cell *cell = table_set(table, row, column, "%s", signed_percent(pct).text);
        jm_format_text(cell->aside, sizeof cell->aside, "(%s)", jm_p_text(p).text);
    }
}

static void fill_changes(const struct table *table, size_t row, const json_t *versus) {
    const json_t *interval = json_object_get(versus, "energy_change_ci_pct");
    const double change_pct = report_number(versus, "energy_change_pct");
    if (!isnan(change_pct)) {
        table_set(table, row, ENERGY_CHANGE, "%s", signed_percent(change_pct).text)->style =
            report_text_is(versus, "verdict", "less")   ? TABLE_GREEN
            : report_text_is(versus, "verdict", "more") ? TABLE_RED
                                                        : NULL;
        const struct jm_decimal p = jm_p_text(report_number(versus, "energy_p"));
        table_set(table, row, ENERGY_P, "%s", p.text + strspn(p.text, "p ="));
    }
    if (json_is_array(interval)) {
        table_set(table, row, INTERVAL, "%s to %s",
                  signed_percent(report_number_of(json_array_get(interval, 0))).text,
                  signed_percent(report_number_of(json_array_get(interval, 1))).text);
    }
    set_change(table, row, TIME_CHANGE, report_number(versus, "time_change_pct"),
               report_number(versus, "time_p"));
    set_change(table, row, ABOVE_IDLE_CHANGE, report_number(versus, "above_idle_change_pct"),
               report_number(versus, "above_idle_p"));
}

static void fill_titles(const struct table *table, bool is_per_unit) {
    const char *const titles[COLUMNS] = {
        [NAME] = "command",
        [RUNS] = "runs",
        [CLOCK] = "clock/max",
        [LOCK] = "locked at",
        [LIMIT] = "power limit",
        [THROTTLED] = "throttled",
        [HOTTEST] = "hottest",
        [ENERGY_CHANGE] = is_per_unit ? "energy/unit change" : "energy change",
        [INTERVAL] = "95% interval",
        [ENERGY_P] = "p",
        [TIME_CHANGE] = is_per_unit ? "time/unit change" : "time change",
        [ABOVE_IDLE_CHANGE] = "above idle change",
    };
    for (size_t column = 0; column < COLUMNS; column++) {
        if (titles[column] != NULL) {
            table_set(table, 0, column, "%s", titles[column])->starts_group =
                column == CLOCK || column == ENERGY_CHANGE;
        }
    }
}

bool report_comparison_table(const json_t *block, struct table *table) {
    const json_t *commands = json_object_get(block, "commands");
    *table = (struct table){.rows = json_array_size(commands) + 1, .columns = COLUMNS};
    table->cells = calloc(table->rows * COLUMNS, sizeof *table->cells);
    if (table->cells == NULL) {
        return false;
    }
    fill_titles(table, report_is_true(block, "per_unit"));
    for (size_t column = FIRST_FIGURE; column < CLOCK; column++) {
        fill_figures(table, commands, column);
    }
    for (size_t row = 1; row < table->rows; row++) {
        const json_t *command = json_array_get(commands, row - 1),
                     *versus = json_object_get(command, "vs_baseline");
        table_set(table, row, NAME, "%s", report_text(command, "name"));
        table_set(table, row, RUNS, "%zu", json_array_size(json_object_get(command, "runs")));
        fill_card(table, row, block, json_object_get(command, "gpu"));
        if (json_is_object(versus)) {
            fill_changes(table, row, versus);
        } else if (table->rows > 2) {
            const size_t column = report_is_true(command, "estimated") ? TIME_CHANGE : ENERGY_CHANGE;
            table_set(table, row, column, "baseline")->style = TABLE_FAINT;
        }
    }
    return true;
}
