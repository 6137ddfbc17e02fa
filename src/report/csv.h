/* Cells of a CSV file. The caller writes the commas and line ends. */
#ifndef JM_REPORT_CSV_H
#define JM_REPORT_CSV_H

#include <jansson.h>
#include <stdio.h>

/* Text that a spreadsheet would take for a formula gets an apostrophe before it. */
void csv_write_text(FILE *out, const char *text);

/* A number, text, truth value, or list of words; anything else leaves the cell empty. */
void csv_write_value(FILE *out, const json_t *value);

#endif
