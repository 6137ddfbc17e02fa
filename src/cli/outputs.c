#include "cli/outputs.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "report/fields.h"
#include "report/figure.h"
#include "report/power_plot.h"
#include "report/summary.h"

const struct cli_flag cli_output_flags[] = {
    {"json", NULL, "Print the result on stdout, as one line of JSON", NULL},
    {"out", "FILE", "Write the result as JSON. In any path, %h is the node and %r the rank", NULL},
    {0},
};

const struct cli_flag cli_power_plot_flags[] = {
    {"plot", "FILE", "Draw power over time, as SVG", NULL},
    {0},
};

static bool check_plot_format(const char *path) {
    static const char *const others[] = {".png", ".pdf", ".jpg", ".jpeg", ".eps", ".gif"};
    const char *extension = path != NULL ? strrchr(path, '.') : NULL;
    for (size_t i = 0; extension != NULL && i < JM_COUNT_OF(others); i++) {
        if (jm_equal_ignoring_case(extension, others[i])) {
            return cli_refuse(
                "--plot: '%s' is not an .svg file, and only SVG is drawn; rsvg-convert converts it", path);
        }
    }
    return true;
}

bool cli_outputs_prepare(struct cli_outputs *outputs, const struct cli_args *args) {
    const struct cli_outfile *const files[] = {&outputs->out, &outputs->plot};
    outputs->json = cli_has(args, "json");
    return check_plot_format(cli_value(args, "plot")) && cli_outfile_prepare(&outputs->out, args, "out") &&
           cli_outfile_prepare(&outputs->plot, args, "plot") &&
           cli_outfiles_differ(files, JM_COUNT_OF(files));
}

bool cli_outputs_write(const struct cli_outputs *outputs, const json_t *result) {
    const bool to_stdout = outputs->json || cli_outfile_is_stdout(&outputs->out);
    bool written = true;
    if (outputs->out.flag != NULL && !cli_outfile_is_stdout(&outputs->out)) {
        char *text = cli_json_text(result, true);
        written = text != NULL && cli_outfile_write(&outputs->out, text, strlen(text));
        free(text);
    }
    return (!to_stdout || cli_print_json(result)) && written;
}

bool cli_outputs_plot_power(const struct cli_outputs *outputs, jm_session *session, const json_t *result,
                            double first_s) {
    if (outputs->plot.flag == NULL) {
        return true;
    }
    json_t *trace = cli_trace(session);
    struct cli_draft draft = {0};
    bool written = trace != NULL && cli_draft_open(&draft);
    if (written) {
        const bool drawn =
            report_power_plot(draft.stream, result, trace, first_s) || cli_refuse("out of memory");
        written =
            cli_draft_close(&draft) && drawn && cli_outfile_write(&outputs->plot, draft.text, draft.length);
    }
    free(draft.text);
    json_decref(trace);
    return written;
}

/* Tells a rank's line from the job's. */
static void print_place(FILE *out, const json_t *result) {
    const json_t *cluster = json_object_get(result, "cluster"), *nodes = json_object_get(result, "nodes");
    const double rank = report_number(cluster, "rank"), ranks = report_number(cluster, "ranks");
    const double elsewhere_j = report_number(cluster, "counted_elsewhere_j");
    if (rank > 0 || ranks > 1) {
        fprintf(out, ranks > 1 ? " rank:%.0f/%.0f" : " rank:%.0f", rank, ranks);
    }
    if (elsewhere_j > 0) {
        fprintf(out, " counted_elsewhere:%sJ", report_figure(elsewhere_j, 0).text);
    }
    if (nodes != NULL) {
        fprintf(out, " nodes:%zu%s", json_array_size(nodes),
                report_is_true(result, "peak_is_bound") ? " peak_is_bound:yes" : "");
    }
}

void cli_print_summary(const json_t *result) {
    struct cli_draft line, whole;
    if (!cli_draft_open(&line)) {
        return;
    }
    report_summary_line(line.stream, result);
    if (cli_draft_close(&line) && cli_draft_open(&whole)) {
        fwrite(line.text, 1, line.length - 1, whole.stream);
        print_place(whole.stream, result);
        fputc('\n', whole.stream);
        cli_draft_show(&whole, STDERR_FILENO);
    }
    free(line.text);
}
