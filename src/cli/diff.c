#include <math.h>

#include "cli/console.h"
#include "cli/diff_reader.h"
#include "cli/library.h"
#include "report/figure.h"

enum column {
    ENERGY,
    ENERGY_CHANGE,
    DURATION,
    DURATION_CHANGE,
    AVERAGE,
    PEAK,
    STEPS,
    STEP,
    STEP_CHANGE,
    OTHER,
    COLUMNS
};

static const struct {
    const char *title, *key, *unit;
    int decimals;
} LAYOUT[COLUMNS] = {
    [ENERGY] = {"energy", "energy_j", " J", 0},
    [ENERGY_CHANGE] = {"change", "energy_change_pct", "%", 1},
    [DURATION] = {"duration", "duration_s", " s", 1},
    [DURATION_CHANGE] = {"change", "time_change_pct", "%", 1},
    [AVERAGE] = {"average", "avg_w", " W", 0},
    [PEAK] = {"peak", "peak_w", " W", 0},
    [STEPS] = {"steps", "steps", "", 0},
    [STEP] = {"per step", "energy_per_step_j", " J", 1},
    [STEP_CHANGE] = {"change", "energy_per_step_change_pct", "%", 1},
    [OTHER] = {"other", "other_j", " J", 0},
};

static double change_pct(double value, double baseline) {
    return baseline > 0 ? (value / baseline - 1) * 100 : NAN;
}

/* NAN where it does not apply. */
static double figure_of(const struct diff_run *run, const struct diff_run *first, enum column column) {
    const bool compared = run != first;
    /* A whole run includes its start-up, and a step file does not. */
    const bool alike = compared && run->steps_only == first->steps_only;
    const double figures[COLUMNS] = {
        [ENERGY] = run->energy_j,
        [ENERGY_CHANGE] = alike ? change_pct(run->energy_j, first->energy_j) : NAN,
        [DURATION] = run->duration_s,
        [DURATION_CHANGE] = alike ? change_pct(run->duration_s, first->duration_s) : NAN,
        [AVERAGE] = run->energy_j / run->duration_s,
        [PEAK] = run->peak_w,
        [STEPS] = run->steps,
        [STEP] = run->step_energy_j / run->steps,
        [STEP_CHANGE] =
            compared ? change_pct(run->step_energy_j / run->steps, first->step_energy_j / first->steps) : NAN,
        [OTHER] = run->other_j,
    };
    return isfinite(figures[column]) ? figures[column] : NAN;
}

struct cell {
    char text[64];
};

static struct cell cell_of(const struct diff_run *run, const struct diff_run *first, enum column column) {
    const double value = figure_of(run, first, column);
    struct cell cell = {"-"};
    if (isnan(value)) {
        return cell;
    }
    if (column == STEPS) {
        snprintf(cell.text, sizeof cell.text, "%.0f", value);
    } else if (LAYOUT[column].unit[0] == '%') {
        const bool rough = column != DURATION_CHANGE && (run->estimated || first->estimated);
        snprintf(cell.text, sizeof cell.text, "%+.*f%%", rough ? 0 : 1, value);
    } else {
        const double estimated_share = run->estimated && column != DURATION ? 1 : 0;
        snprintf(cell.text, sizeof cell.text, "%s%s",
                 report_estimate(value, LAYOUT[column].decimals, estimated_share).text, LAYOUT[column].unit);
    }
    return cell;
}

/* 0 for a column that would be empty. */
static int column_width(const struct diff_runs *runs, enum column column) {
    size_t width = strlen(LAYOUT[column].title);
    bool used = false;
    for (size_t i = 0; i < runs->count; i++) {
        const double value = figure_of(&runs->at[i], runs->at, column);
        const size_t length = strlen(cell_of(&runs->at[i], runs->at, column).text);
        used |= column == OTHER ? value > 0 : !isnan(value);
        width = length > width ? length : width;
    }
    return used ? (int)width + 2 : 0;
}

static void print_table(FILE *out, const struct diff_runs *runs) {
    size_t name_width = 0;
    for (size_t i = 0; i < runs->count; i++) {
        const size_t width = report_width(report_printable(runs->at[i].name).text);
        name_width = width > name_width ? width : name_width;
    }
    int widths[COLUMNS];
    fprintf(out, "%*s", (int)name_width, "");
    for (enum column column = 0; column < COLUMNS; column++) {
        widths[column] = column_width(runs, column);
        fprintf(out, "%*s", widths[column], widths[column] > 0 ? LAYOUT[column].title : "");
    }
    for (size_t i = 0; i < runs->count; i++) {
        const struct diff_run *run = &runs->at[i];
        const struct report_line name = report_printable(run->name);
        fprintf(out, "\n%s%*s", name.text, (int)(name_width - report_width(name.text)), "");
        for (enum column column = 0; column < COLUMNS; column++) {
            fprintf(out, "%*s", widths[column],
                    widths[column] > 0 ? cell_of(run, runs->at, column).text : "");
        }
        fprintf(out, "%s%s", run->estimated ? "  estimated" : "", run->partial ? "  partial" : "");
    }
    fputc('\n', out);
}

/* Why a change should not be taken at face value, or NULL. */
static const char *caution(const struct diff_run *run, const struct diff_run *first) {
    if (run->steps_only != first->steps_only) {
        return "a step file leaves out start-up and a result does not, so their totals are not compared";
    }
    if (run->steps > 0 && first->steps > 0 && run->steps != first->steps) {
        return "the numbers of steps differ, so go by the energy per step";
    }
    if (fabs(run->energy_j - first->energy_j) <= hypot(run->energy_err_j, first->energy_err_j)) {
        return "the change in energy is within the error bars";
    }
    return NULL;
}

static bool print_text(const struct diff_runs *runs) {
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return false;
    }
    print_table(draft.stream, runs);
    for (size_t i = 1; i < runs->count; i++) {
        if (caution(&runs->at[i], runs->at) != NULL) {
            fprintf(draft.stream, "%s: %s.\n", report_printable(runs->at[i].name).text,
                    caution(&runs->at[i], runs->at));
        }
    }
    return cli_draft_print(&draft);
}

static bool print_json(const struct diff_runs *runs) {
    json_t *list = json_array();
    for (size_t i = 0; i < runs->count; i++) {
        const struct diff_run *run = &runs->at[i];
        json_t *entry = json_pack("{ss sb sb so? ss?}", "name", run->name, "estimated", run->estimated,
                                  "partial", run->partial, "energy_err_j", json_real(run->energy_err_j),
                                  "caution", i > 0 ? caution(run, runs->at) : NULL);
        for (enum column column = 0; column < COLUMNS; column++) {
            const double value = figure_of(run, runs->at, column);
            json_object_set_new(entry, LAYOUT[column].key,
                                isnan(value)      ? json_null()
                                : column == STEPS ? json_integer((json_int_t)fmin(value, 1e18))
                                                  : json_real(value));
        }
        json_array_append_new(list, entry);
    }
    json_t *whole = json_pack("{si so}", "schema", 1, "runs", list);
    const bool printed = whole != NULL ? cli_print_json(whole) : cli_refuse("out of memory");
    json_decref(whole);
    return printed;
}

static int run(const struct cli_args *args) {
    struct diff_runs runs = {0};
    int status = 0;
    for (size_t i = 0; i < args->operand_count && status == 0; i++) {
        status = diff_read(args->operands[i], &runs) ? 0 : CLI_EXIT_FAILURE;
    }
    if (status == 0 && runs.count < 2) {
        cli_say("diff needs two files or more, as in: %s", cli_diff.examples[0]);
        status = CLI_EXIT_USAGE;
    } else if (status == 0) {
        status = (cli_has(args, "json") ? print_json(&runs) : print_text(&runs)) ? 0 : CLI_EXIT_FAILURE;
    }
    jm_array_free(&runs);
    return status;
}

const struct cli_command cli_diff = {
    .name = "diff",
    .summary = "Compare saved results or step files",
    .description =
        "Sets each FILE against the first. It reads what --out and --steps-out write, saved phases, and "
        "Matcha's JSON Lines. One run each says nothing about the spread between runs.",
    .operand_names = "FILE...",
    .operands = CLI_SOME_OPERANDS,
    .groups =
        (const struct cli_group[]){
            {"Output", (const struct cli_flag[]){{"json", NULL, "Print the table as JSON", NULL}, {0}}}, {0}},
    .examples = (const char *const[]){"joulemark diff before.json after.json",
                                      "joulemark diff fp32.jsonl bf16.jsonl fp8.jsonl", NULL},
    .main = run,
};
