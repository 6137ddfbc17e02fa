/* What compare prints and writes. */
#include "cli/compare.h"

#include <unistd.h>

#include "cli/console.h"
#include "compare/limits.h"
#include "controls/caller.h"
#include "report/comparison.h"
#include "report/fields.h"
#include "session/json.h"

bool compare_prepare_outputs(struct compare *compare, const struct cli_args *args) {
    struct cli_outputs *outputs = &compare->runner.measurement.outputs;
    const struct cli_outfile *const files[] = {&outputs->out, &outputs->plot, &compare->markdown,
                                               &compare->csv};
    if (!cli_outputs_prepare(outputs, args) || !cli_outfile_prepare(&compare->markdown, args, "markdown") ||
        !cli_outfile_prepare(&compare->csv, args, "csv") || !cli_outfiles_differ(files, JM_COUNT_OF(files))) {
        return false;
    }
    compare->runner.stdout_is_data = outputs->json;
    for (size_t i = 0; i < JM_COUNT_OF(files); i++) {
        const bool is_stdout = cli_outfile_is_stdout(files[i]);
        if (is_stdout && outputs->json && files[i] != &outputs->out) {
            return cli_refuse("--%s: stdout is taken by --json; name a file", files[i]->flag);
        }
        compare->runner.stdout_is_data |= is_stdout;
        controls_caller_expect(files[i]->path);
    }
    return true;
}

static int report_stream(const struct compare *compare) {
    return compare->runner.stdout_is_data ? STDERR_FILENO : STDOUT_FILENO;
}

void compare_announce(const struct compare *compare) {
    const struct compare_plan *plan = &compare->plan;
    const bool in_colour = cli_wants_colour(STDERR_FILENO);
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return;
    }
    fprintf(draft.stream, "Comparing on %s: %s%zu run%s each",
            report_hardware(json_object_get(compare->runner.measurement.status, "meters")).text,
            isnan(plan->until_pct) ? "" : "at least ", plan->runs, plan->runs == 1 ? "" : "s");
    if (plan->warmups > 0) {
        fprintf(draft.stream, " after %zu warm-up%s", plan->warmups, plan->warmups == 1 ? "" : "s");
    }
    fprintf(draft.stream, ", in the order %s\n", plan->is_abba ? "abba" : "abab");
    size_t width = 0;
    for (size_t i = 0; i < plan->entry_count; i++) {
        width = report_width(plan->entries[i].name) > width ? report_width(plan->entries[i].name) : width;
    }
    for (const struct compare_entry *entry = plan->entries; entry < plan->entries + plan->entry_count;
         entry++) {
        fprintf(draft.stream, "  %s%s%s%*s  %s\n", in_colour ? TABLE_BOLD : "", entry->name,
                in_colour ? TABLE_PLAIN : "", (int)(width - report_width(entry->name)), "",
                report_printable(entry->command.text).text);
    }
    cli_draft_show(&draft, STDERR_FILENO);
}

bool compare_print_blocks(struct compare *compare) {
    const int stream = report_stream(compare);
    struct cli_draft draft;
    bool ok = cli_draft_open(&draft);
    if (!ok) {
        return false;
    }
    while (ok && compare->printed_blocks < json_array_size(compare->blocks)) {
        const json_t *block = json_array_get(compare->blocks, compare->printed_blocks++);
        ok = report_comparison_block(draft.stream, block, cli_table_width(), cli_wants_colour(stream));
    }
    return cli_draft_show(&draft, stream) && (ok || cli_refuse("out of memory"));
}

static bool warn_of_course(jm_warnings *warnings, const struct compare *compare, bool is_complete) {
    const struct compare_plan *plan = &compare->plan;
    bool stored = jm_warn_of_idle(warnings, compare->idle_w, compare->idle_after_w);
    stored &=
        compare->uncooled_runs == 0 ||
        jm_warn(warnings, "not_cooled",
                "A card did not cool to %g °C within %g s before %zu of the runs, which started at up to "
                "%.0f °C; raise --cool-to or --cool-timeout.",
                plan->cool_to_c, plan->cool_timeout_s, compare->uncooled_runs, compare->hottest_uncooled_c);
    stored &=
        is_complete ||
        jm_warn(warnings, "stopped_early", "The comparison %s, so it holds only the runs that had finished.",
                compare->runner.interrupted_by != 0 ? "was interrupted" : "stopped at a failure");
    return stored;
}

static json_t *comparison_json(const struct compare *compare, bool is_complete) {
    jm_warnings warnings = {0};
    const bool stored =
        jm_warn_of_blocks(&warnings, compare->blocks) && warn_of_course(&warnings, compare, is_complete);
    json_t *comparison = json_pack("{si sb ss so so sO so}",                              //
                                   "schema", 1,                                           //
                                   "complete", is_complete,                               //
                                   "order", compare->plan.is_abba ? "abba" : "abab",      //
                                   "idle_w", jm_json_number(compare->idle_w),             //
                                   "idle_after_w", jm_json_number(compare->idle_after_w), //
                                   "blocks", stored ? compare->blocks : NULL,             //
                                   "least_energy", jm_least_energy(compare->blocks));
    comparison = jm_with_warnings(comparison, &warnings);
    jm_array_free(&warnings);
    return comparison;
}

static bool draw_plot(FILE *out, const json_t *comparison) {
    report_comparison_plot(out, comparison);
    return true;
}

static bool write_file(const struct cli_outfile *file, const json_t *comparison,
                       bool (*compose)(FILE *, const json_t *),
                       bool (*store)(const struct cli_outfile *, const char *, size_t)) {
    struct cli_draft draft;
    if (file->flag == NULL || !cli_draft_open(&draft)) {
        return file->flag == NULL;
    }
    const bool is_composed = compose(draft.stream, comparison) || cli_refuse("out of memory");
    const bool is_written = cli_draft_close(&draft) && is_composed && store(file, draft.text, draft.length);
    free(draft.text);
    return is_written;
}

static bool write_files(const struct compare *compare, const json_t *comparison) {
    const struct cli_outputs *outputs = &compare->runner.measurement.outputs;
    bool ok = write_file(&compare->csv, comparison, report_comparison_csv, cli_outfile_write);
    ok &= write_file(&compare->markdown, comparison, report_comparison_markdown, cli_outfile_append);
    ok &= write_file(&outputs->plot, comparison, draw_plot, cli_outfile_write);
    return cli_outputs_write(outputs, comparison) && ok;
}

bool compare_report(struct compare *compare, bool is_complete) {
    /* Without a run there is nothing to put in place of an earlier comparison's files. */
    if (json_array_size(compare->blocks) == 0) {
        return true;
    }
    json_t *comparison = comparison_json(compare, is_complete);
    if (comparison == NULL) {
        return cli_refuse("out of memory");
    }
    struct cli_draft draft;
    bool is_shown = compare_print_blocks(compare) && cli_draft_open(&draft);
    if (is_shown) {
        report_comparison_ending(draft.stream, comparison, cli_text_width(),
                                 cli_wants_colour(report_stream(compare)));
        is_shown = cli_draft_show(&draft, report_stream(compare));
    }
    cli_warn(comparison, compare->runner.measurement.status);
    /* A terminal or a reader that has gone is no reason to give up the files. */
    const bool is_written = write_files(compare, comparison);
    json_decref(comparison);
    return is_written && is_shown;
}
