/* A comparison in words and tables, for a terminal and for Markdown. */
#include "report/comparison.h"

#include <stdlib.h>

#include "base/text.h"
#include "compare/decimal.h"
#include "report/fields.h"
#include "report/paragraph.h"
#include "report/summary.h"

#define LEGEND "Medians, with their spread (interquartile range over median) in brackets."

struct report_line report_settings(double limit_pct, double locked_mhz) {
    struct report_line line = {""};
    if (!isnan(limit_pct)) {
        snprintf(line.text, sizeof line.text, "%g%% power%s", limit_pct, isnan(locked_mhz) ? "" : ", ");
    }
    if (!isnan(locked_mhz)) {
        const size_t length = strlen(line.text);
        snprintf(line.text + length, sizeof line.text - length, "%.0f MHz locked", locked_mhz);
    }
    return line;
}

static const char *model_of(const json_t *meter) {
    const char *name = report_text(meter, "name");
    return report_text_is(meter, "kind", "gpu") ? report_gpu_model(name) : name;
}

struct report_line report_hardware(const json_t *meters) {
    struct report_line line = {""};
    for (size_t i = 0, alike = 1; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        const size_t length = strlen(line.text);
        char count[24] = "";
        if (strcmp(model_of(meter), model_of(json_array_get(meters, i + 1))) == 0) {
            alike++;
        } else if (!report_is_false(meter, "counted")) {
            snprintf(count, sizeof count, "%zux ", alike);
            jm_format_text(line.text + length, sizeof line.text - length, "%s%s%s", length > 0 ? ", " : "",
                           alike > 1 ? count : "", model_of(meter));
            alike = 1;
        }
    }
    return report_printable(line.text);
}

const json_t *report_first_run(const json_t *comparison) {
    const json_t *block = json_array_get(json_object_get(comparison, "blocks"), 0);
    return json_array_get(json_object_get(json_array_get(json_object_get(block, "commands"), 0), "runs"), 0);
}

static struct report_line settings_of(const json_t *block) {
    return report_settings(report_number(block, "limit_pct"), report_number(block, "locked_mhz"));
}

static const char *headline_of(const json_t *commands, size_t index) {
    return report_text(json_object_get(json_array_get(commands, index), "vs_baseline"), "headline");
}

struct report_line report_least_energy(const json_t *least) {
    struct report_line line;
    jm_format_text(line.text, sizeof line.text, "%s used least energy at the %g%% power limit",
                   report_text(least, "name"), report_number(least, "limit_pct"));
    const double time_pct = report_number(least, "time_change_pct");
    const size_t length = strlen(line.text);
    if (!isnan(time_pct)) {
        jm_format_text(
            line.text + length, sizeof line.text - length, ": %s%% less than at %g%% (%s%s), in %s%% %s time",
            jm_percent_text(fabs(report_number(least, "energy_change_pct"))).text,
            report_number(least, "against_limit_pct"), jm_p_text(report_number(least, "energy_p")).text,
            report_is_true(least, "convincing") ? "" : ", not convincing",
            jm_percent_text(fabs(time_pct)).text, time_pct < 0 ? "less" : "more");
    }
    return line;
}

struct report_line report_comparison_devices(const json_t *comparison) {
    const json_t *codes = json_object_get(comparison, "warning_codes");
    for (size_t i = 0; i < json_array_size(codes); i++) {
        if (strcmp(report_text_of(json_array_get(codes, i)), "hardware_differs") == 0) {
            return (struct report_line){""};
        }
    }
    return report_hardware(json_object_get(report_first_run(comparison), "meters"));
}

/* "" without a figure. */
static struct report_line idle_of(const json_t *comparison) {
    const double share = report_estimated_share(report_first_run(comparison));
    const double idle_w = report_number(comparison, "idle_w"),
                 after_w = report_number(comparison, "idle_after_w");
    struct report_line line = {""};
    if (!isnan(idle_w)) {
        snprintf(line.text, sizeof line.text, "Idle power was %s%s W before the runs%s%s%s.",
                 share > 0 ? "an estimated " : "", report_estimate(idle_w, 1, share).text,
                 isnan(after_w) ? "" : ", and ",
                 isnan(after_w) ? "" : report_estimate(after_w, 1, share).text,
                 isnan(after_w) ? "" : " W after them");
    }
    return line;
}

/* Not broken into lines, so that it can be copied and searched for whole. */
static void write_sentence(FILE *out, const char *text, bool in_colour) {
    fprintf(out, "%s%s%s\n", in_colour ? TABLE_BOLD : "", text, in_colour ? TABLE_PLAIN : "");
}

bool report_comparison_block(FILE *out, const json_t *block, size_t width, bool in_colour) {
    const json_t *commands = json_object_get(block, "commands");
    const struct report_line settings = settings_of(block);
    struct table table;
    if (!report_comparison_table(block, &table)) {
        return false;
    }
    fputc('\n', out);
    if (settings.text[0] != '\0') {
        fputs(in_colour ? TABLE_BOLD "At " : "At ", out);
        write_sentence(out, settings.text, in_colour);
    }
    table_write_text(out, &table, width, in_colour);
    free(table.cells);
    fputs(json_array_size(commands) > 1 ? "\n" : "", out);
    for (size_t i = 0; i < json_array_size(commands); i++) {
        if (headline_of(commands, i)[0] != '\0') {
            write_sentence(out, report_printable(headline_of(commands, i)).text, in_colour);
        }
    }
    return true;
}

void report_comparison_ending(FILE *out, const json_t *comparison, size_t width, bool in_colour) {
    const json_t *least = json_object_get(comparison, "least_energy");
    const struct report_line idle = idle_of(comparison);
    for (size_t i = 0; i < json_array_size(least); i++) {
        fputs(i == 0 ? "\n" : "", out);
        write_sentence(out, report_printable(report_least_energy(json_array_get(least, i)).text).text,
                       in_colour);
    }
    fputs(in_colour ? "\n" TABLE_FAINT : "\n", out);
    report_paragraph(out, "", 0, width, LEGEND);
    if (idle.text[0] != '\0') {
        report_paragraph(out, "", 0, width, idle.text);
    }
    fputs(in_colour ? TABLE_PLAIN : "", out);
}

static void write_markdown_line(FILE *out, const char *before, const char *text, const char *after) {
    if (text[0] != '\0') {
        fputs(before, out);
        markdown_write_text(out, text);
        fputs(after, out);
    }
}

static bool write_markdown_block(FILE *out, const json_t *block) {
    const json_t *commands = json_object_get(block, "commands");
    struct table table;
    if (!report_comparison_table(block, &table)) {
        return false;
    }
    write_markdown_line(out, "At ", settings_of(block).text, ":\n\n");
    table_write_markdown(out, &table);
    free(table.cells);
    fputc('\n', out);
    for (size_t i = 0; i < json_array_size(commands); i++) {
        write_markdown_line(out, "**", headline_of(commands, i), "**\n\n");
    }
    return true;
}

bool report_comparison_markdown(FILE *out, const json_t *comparison) {
    const json_t *blocks = json_object_get(comparison, "blocks");
    const json_t *least = json_object_get(comparison, "least_energy");
    const json_t *warnings = json_object_get(comparison, "warnings");
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        if (!write_markdown_block(out, json_array_get(blocks, i))) {
            return false;
        }
    }
    for (size_t i = 0; i < json_array_size(least); i++) {
        write_markdown_line(out, "**", report_least_energy(json_array_get(least, i)).text, "**\n\n");
    }
    write_markdown_line(out, "Devices: ", report_comparison_devices(comparison).text, ". ");
    write_markdown_line(out, "Runs were interleaved in the order ", report_text(comparison, "order"), ". ");
    write_markdown_line(out, "", idle_of(comparison).text, " ");
    fputs(LEGEND " p is the two-sided Mann-Whitney value.\n", out);
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        write_markdown_line(
            out, i == 0 ? "\n- Warning: " : "- Warning: ", report_text_of(json_array_get(warnings, i)), "\n");
    }
    return true;
}
