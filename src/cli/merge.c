#include "cluster/merge.h"

#include "cli/console.h"
#include "cli/json_file.h"
#include "cli/outputs.h"
#include "cluster/census.h"
#include "cluster/totals.h"
#include "report/figure.h"
#include "report/table.h"
#include "session/json.h"

struct reader {
    struct cli_json_file file;
    cluster_parts *parts;
};

static bool take_result(void *context, json_t *value) {
    const struct reader *reader = context;
    return cluster_parts_add(reader->parts, value, reader->file.path) ||
           cli_refuse("%s, line %zu: %s", reader->file.path, reader->file.value_line, jm_last_error());
}

static bool read_parts(const char *path, cluster_parts *parts) {
    struct reader reader = {{.path = path, .writers = "--out", .take = take_result, .context = &reader},
                            parts};
    const size_t before = parts->count;
    return cli_json_file_read(&reader.file) &&
           (parts->count > before || cli_refuse("%s holds no result; leave it out to merge the rest", path));
}

enum column { NODE, RESULTS, ENERGY, BAR, GPU, CPU, DURATION, AVERAGE, NOTE, COLUMNS };

static void fill_row(const struct table *table, size_t row, const json_t *node) {
    static const struct {
        enum column column;
        const char *key, *unit;
    } figures[] = {{ENERGY, "energy_j", "J"},
                   {GPU, "gpu_energy_j", "J"},
                   {CPU, "cpu_energy_j", "J"},
                   {AVERAGE, "avg_w", "W"}};
    const bool is_measured = report_text_is(node, "source", "measured");
    table_set(table, row, NODE, "%s", report_printable(report_text(node, "host")).text);
    table_set(table, row, RESULTS, "%.0f", report_number(node, "results"));
    table_set(table, row, DURATION, "%s s", report_figure(report_number(node, "duration_s"), 1).text);
    for (size_t i = 0; i < JM_COUNT_OF(figures); i++) {
        const double value = report_number(node, figures[i].key);
        if (!isnan(value)) {
            table_set(table, row, figures[i].column, "%s %s",
                      report_estimate(value, 0, !is_measured && figures[i].column != GPU).text,
                      figures[i].unit);
        }
    }
    if (!isnan(report_number(node, "energy_err_j"))) {
        table_set(table, row, BAR, "%s J", report_margin(report_number(node, "energy_err_j")).text);
    }
    const bool is_partial = report_is_true(node, "partial");
    table_set(table, row, NOTE, "%s%s%s", is_measured ? "" : report_text(node, "source"),
              is_partial && !is_measured ? ", " : "", is_partial ? "partial" : "");
}

static bool print_table(const json_t *merged) {
    static const char *const titles[COLUMNS] = {"node", "results",  "energy",  "±",   "GPU",
                                                "CPU",  "duration", "average", "note"};
    const json_t *nodes = json_object_get(merged, "nodes"),
                 *missing = json_object_get(merged, "missing_nodes");
    struct table table = {1 + json_array_size(nodes) + json_array_size(missing), COLUMNS, NULL};
    table.cells = calloc(table.rows * COLUMNS, sizeof *table.cells);
    struct cli_draft draft;
    if (table.cells == NULL || !cli_draft_open(&draft)) {
        free(table.cells);
        return cli_refuse("no memory for the table; use --json");
    }
    size_t row = 1;
    for (size_t column = 0; column < COLUMNS; column++) {
        table_set(&table, 0, column, "%s", titles[column]);
    }
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        fill_row(&table, row++, json_array_get(nodes, i));
    }
    for (size_t i = 0; i < json_array_size(missing); i++) {
        table_set(&table, row, NODE, "%s", report_printable(report_text_of(json_array_get(missing, i))).text);
        table_set(&table, row++, NOTE, "missing");
    }
    table_write_text(draft.stream, &table, cli_table_width(), false);
    free(table.cells);
    return cli_draft_print(&draft);
}

/* The line counts cards by model, whatever their node. It changes the meters' names. */
static void print_summary(const json_t *merged) {
    const json_t *meters = json_object_get(merged, "meters");
    for (size_t i = 0; i < json_array_size(meters); i++) {
        json_t *meter = json_array_get(meters, i);
        json_object_set_new(meter, "name", cluster_device_name(meter));
    }
    cli_print_summary(merged);
}

static bool report(cluster_parts *parts, const struct cli_args *args, const struct cli_outputs *outputs,
                   double units) {
    json_t *merged = cluster_merge(parts);
    if (merged == NULL) {
        return cli_refuse("out of memory");
    }
    cluster_take_census(parts, merged);
    cluster_set_figure(merged, "units", units);
    cluster_set_figure(merged, "energy_per_unit_j", report_number(merged, "energy_j") / units);
    if (cli_has(args, "label")) {
        json_object_set_new(merged, "name", jm_json_text(cli_value(args, "label")));
    }
    cli_warn(merged, NULL);
    const bool is_written = cli_outputs_write(outputs, merged);
    const bool is_shown = outputs->json || cli_outfile_is_stdout(&outputs->out) || print_table(merged);
    print_summary(merged);
    json_decref(merged);
    return is_written && is_shown;
}

static int merge(const struct cli_args *args) {
    double units = NAN;
    if (!cli_positive_number(args, "units", &units)) {
        return CLI_EXIT_USAGE;
    }
    struct cli_outputs outputs = {0};
    cluster_parts parts = {0};
    bool is_done = cli_outputs_prepare(&outputs, args);
    for (size_t i = 0; is_done && i < args->operand_count; i++) {
        is_done = cli_outfile_spares(&outputs.out, args->operands[i], "a file to merge") &&
                  read_parts(args->operands[i], &parts);
    }
    is_done = is_done && (cluster_check_one_job(&parts) || cli_refuse("%s", jm_last_error())) &&
              report(&parts, args, &outputs, units);
    cluster_parts_free(&parts);
    return is_done ? 0 : CLI_EXIT_FAILURE;
}

static const struct cli_flag naming_flags[] = {
    {"label", "NAME", "Name the result (default: as the ranks named theirs)", NULL},
    {"units", "N", "How much work the whole job did, for joules per token or sample", NULL},
    {0},
};

const struct cli_command cli_merge = {
    .name = "merge",
    .summary = "Make one result for a job from those of its ranks and nodes",
    .description =
        "Reads what run --out and wrap --out wrote, and counts each device of each node once, for as "
        "long as any rank measured it. A node or rank that left no result is named, and the result "
        "is then marked partial. Files of different Slurm jobs are refused.",
    .operand_names = "FILE...",
    .operands = CLI_SOME_OPERANDS,
    .groups = (const struct cli_group[]){{"Output", cli_output_flags}, {"", naming_flags}, {0}},
    .examples = (const char *const[]){"joulemark merge energy-*.json",
                                      "joulemark merge --units 2e9 --out job.json energy-*.json", NULL},
    .main = merge,
};
