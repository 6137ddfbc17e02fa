/* Tracked runs as rows of CSV. Text that a spreadsheet would take for a formula is made plain. */
#ifndef JM_CLI_RUNS_CSV_H
#define JM_CLI_RUNS_CSV_H

#include <jansson.h>
#include <stdio.h>

void runs_csv_header(FILE *out);
void runs_csv_row(FILE *out, const json_t *run);

/* CodeCarbon's emissions.csv. The header has no line end. */
extern const char runs_codecarbon_header[];
void runs_codecarbon_row(FILE *out, const json_t *run);

#endif
