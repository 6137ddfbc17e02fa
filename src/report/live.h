/* What jm_session_status_json() gives, for people. */
#ifndef JM_REPORT_LIVE_H
#define JM_REPORT_LIVE_H

#include <jansson.h>
#include <stdio.h>

/* A heading, a row for each device, and the total where there are several. */
void report_live_table(FILE *out, const json_t *status);

/* The same figures for logs and scripts: each line starts with stamp, and names its fields. */
void report_live_lines(FILE *out, const json_t *status, const char *stamp);

#endif
