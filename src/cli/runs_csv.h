/* Tracked runs as rows of CSV. Text that a spreadsheet would take for a formula is made plain. */
#ifndef JM_CLI_RUNS_CSV_H
#define JM_CLI_RUNS_CSV_H

#include <jansson.h>
#include <stdio.h>

/* Neither ends the line. columns ends with NULL; "a.b" is the field b of the object a, and is titled a_b. */
void runs_csv_titles(FILE *out, const char *const *columns);
void runs_csv_cells(FILE *out, const char *const *columns, const json_t *row);

void runs_csv_header(FILE *out);
void runs_csv_row(FILE *out, const json_t *run);

/* CodeCarbon's emissions.csv. The header has no line end. */
extern const char runs_codecarbon_header[];
void runs_codecarbon_row(FILE *out, const json_t *run);

#endif
