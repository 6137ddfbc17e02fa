/* The JSON of compare, in its other forms. Those that return a bool give false when memory is short. */
#ifndef JM_REPORT_COMPARISON_H
#define JM_REPORT_COMPARISON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "report/figure.h"
#include "report/table.h"

/* For a terminal: one block's table and headlines; and the limits that used least energy, with idle power. */
bool report_comparison_block(FILE *out, const json_t *block, size_t width, bool in_colour);
void report_comparison_ending(FILE *out, const json_t *comparison, size_t width, bool in_colour);

bool report_comparison_markdown(FILE *out, const json_t *comparison);

/* One row for each run, in the order that they ran. */
bool report_comparison_csv(FILE *out, const json_t *comparison);

/* Energy against time, as SVG. */
void report_comparison_plot(FILE *out, const json_t *comparison);

/* "70% power", "1590 MHz locked", both with a comma, or "". An absent setting is NAN. */
struct report_line report_settings(double limit_pct, double locked_mhz);

/* "2x NVIDIA H100 80GB HBM3, CPU package 0", from the meters of a result or a status. */
struct report_line report_hardware(const json_t *meters);

/* The sentence for an entry of "least_energy". */
struct report_line report_least_energy(const json_t *least);

/* The first run of all, or NULL. */
const json_t *report_first_run(const json_t *comparison);

/* What all the runs were measured on; "" where their hardware differs. */
struct report_line report_comparison_devices(const json_t *comparison);

/* Allocates the table's cells. */
bool report_comparison_table(const json_t *block, struct table *table);

struct report_unit {
    double factor;
    const char *prefix;
};

/* The prefix, from none to nano, under which this value is at least 1. */
struct report_unit report_unit_for(double value);

#endif
